namespace Surefoot;

/// <summary>The kind of a <see cref="SurefootException"/>. Later releases may add more.</summary>
public enum SurefootError
{
    /// <summary>None was given. Surefoot itself always gives one.</summary>
    Unknown = 0,

    /// <summary>There is no such file or folder.</summary>
    NotFound = 3,

    /// <summary>A file could not be read.</summary>
    IO = 4,

    /// <summary>A model or an audio file is cut, damaged or at odds with itself.</summary>
    Corrupt = 5,

    /// <summary>An intact file or a schema has an architecture, a format or a feature that Surefoot lacks.</summary>
    Unsupported = 6,

    /// <summary>The input is past one of Surefoot's limits.</summary>
    Limit = 7,

    /// <summary>The chat template is malformed, or refused the conversation.</summary>
    Template = 8,

    /// <summary>The prompt is longer than the context.</summary>
    ContextFull = 9,

    /// <summary>The model or its context does not fit in memory.</summary>
    OutOfMemory = 10,

    /// <summary>No allowed device can do the work, or the one in use failed and no other is allowed.</summary>
    Device = 11,

    /// <summary>The model computed NaN or infinity.</summary>
    Numeric = 12,

    /// <summary>A bug in Surefoot.</summary>
    Internal = 13,
}

/// <summary>A failure of a file, a model or a device. The message names the cause, for a person.</summary>
/// <remarks>
/// A wrong argument is an <see cref="ArgumentException"/> instead, and a cancellation an
/// <see cref="OperationCanceledException"/>.
/// </remarks>
public sealed class SurefootException : Exception
{
    /// <inheritdoc cref="Exception()"/>
    public SurefootException()
    {
    }

    /// <inheritdoc cref="Exception(string)"/>
    public SurefootException(string? message)
        : base(message)
    {
    }

    /// <inheritdoc cref="Exception(string, Exception)"/>
    public SurefootException(string? message, Exception? innerException)
        : base(message, innerException)
    {
    }

    /// <summary>Makes an exception as Surefoot does, such as for an app's own tests.</summary>
    /// <param name="error">The kind of failure.</param>
    /// <param name="message">Its cause.</param>
    /// <param name="events">The decisions that led to it.</param>
    public SurefootException(SurefootError error, string? message, IEnumerable<SurefootEvent>? events = null)
        : base(message)
    {
        Error = error;
        Events = [.. events ?? []];
    }

    /// <summary>The kind of failure, for a program to act on.</summary>
    public SurefootError Error { get; }

    /// <summary>What the failed call had decided until then, such as why it rejected each device.</summary>
    public IReadOnlyList<SurefootEvent> Events { get; } = [];
}
