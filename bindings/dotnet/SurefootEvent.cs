using Surefoot.Interop;

namespace Surefoot;

/// <summary>What a <see cref="SurefootEvent"/> tells of. Later releases may add more.</summary>
public enum SurefootEventKind
{
    /// <summary>Anything else worth knowing, such as that the oldest turns were dropped.</summary>
    Note,

    /// <summary>The model runs on this device. A split has two such events, the GPU's first.</summary>
    Chosen,

    /// <summary>What this device holds of the model, and the memory that it takes.</summary>
    Placed,

    /// <summary>This device was passed over.</summary>
    Rejected,

    /// <summary>The model, or a part of it, runs elsewhere than it should have.</summary>
    Fallback,

    /// <summary>This GPU failed in use. The model was placed again, and the work goes on.</summary>
    Failover,
}

/// <summary>A decision that Surefoot took for the app, and why.</summary>
/// <param name="Kind">What was decided.</param>
/// <param name="Code">The cause, as a stable word such as <c>no_driver</c> or <c>wrong_results</c>.</param>
/// <param name="Device">The device that it is about, such as <c>vulkan:0</c>, or null.</param>
/// <param name="Reason">The cause, for a person. Its wording may change.</param>
public sealed record SurefootEvent(SurefootEventKind Kind, string Code, string? Device, string Reason)
{
    /// <summary>A line for a log.</summary>
    public override string ToString() => $"{Kind}{(Device is null ? "" : " ")}{Device} ({Code}): {Reason}";

    internal static unsafe SurefootEvent From(sf_event* native) => new(
        Enum.TryParse(Utf8.Read(native->kind), ignoreCase: true, out SurefootEventKind kind) ? kind : default,
        Utf8.Read(native->code),
        Utf8.Read(native->device) is { Length: > 0 } device ? device : null,
        Utf8.Read(native->reason));
}
