using System.Diagnostics.CodeAnalysis;
using System.Numerics;
using System.Runtime.CompilerServices;

namespace Surefoot.Interop;

/// <summary>Refuses what would change its meaning on the way into C. The library checks the rest.</summary>
internal static class Require
{
    /// <summary>C would end the text at a NUL.</summary>
    [return: NotNullIfNotNull(nameof(text))]
    public static string? NoNul(string? text, [CallerMemberName] string name = "") =>
        text?.IndexOf('\0', StringComparison.Ordinal) is >= 0 and int index
            ? throw new ArgumentException($"The text has a NUL character at index {index}.", name)
            : text;

    public static string Text(string text, [CallerArgumentExpression(nameof(text))] string name = "")
    {
        ArgumentNullException.ThrowIfNull(text, name);
        return NoNul(text, name);
    }

    /// <summary>A copy, since the original may change before another thread reads it.</summary>
    public static IReadOnlyList<T> Items<T>(IEnumerable<T> items, [CallerMemberName] string name = "")
        where T : class
    {
        ArgumentNullException.ThrowIfNull(items, name);
        return [.. items.Select(item => item ?? throw new ArgumentException("An item is null.", name))];
    }

    /// <summary>The working folder may change before another thread opens the file, or a failover does.</summary>
    public static string FullPath(string path, [CallerArgumentExpression(nameof(path))] string name = "")
    {
        ArgumentException.ThrowIfNullOrEmpty(path, name);
        return Path.GetFullPath(NoNul(path, name));
    }

    /// <summary>C would take -1 for its default, or a negative number for a huge one.</summary>
    public static T? NotNegative<T>(T? value, [CallerMemberName] string name = "")
        where T : struct, INumber<T> =>
        value is T number && !(number >= T.Zero)
            ? throw new ArgumentOutOfRangeException(name, value, $"{name} must be 0 or more, or null for the default.")
            : value;

    /// <summary>For a limit, of which C takes 0 for none.</summary>
    public static T? Positive<T>(T? value, [CallerMemberName] string name = "")
        where T : struct, INumber<T> =>
        value is T number && number <= T.Zero
            ? throw new ArgumentOutOfRangeException(name, value, $"{name} must be 1 or more, or null for the default.")
            : value;

    public static T Defined<T>(T value, [CallerMemberName] string name = "")
        where T : struct, Enum =>
        Enum.IsDefined(value)
            ? value
            : throw new ArgumentOutOfRangeException(name, value, $"This is no {typeof(T).Name}.");
}
