using System.Diagnostics.CodeAnalysis;
using Surefoot.Interop;

namespace Surefoot;

/// <summary>Whether a reply calls its <see cref="ReplyOptions.Tools"/>. Later releases may add more.</summary>
public enum ToolChoice
{
    /// <summary>The model answers or calls, as it likes.</summary>
    Auto = 0,

    /// <summary>It is shown the tools, but answers.</summary>
    None = 1,

    /// <summary>It calls at least one.</summary>
    Required = 2,
}

/// <summary>A function of the app's that the model may ask to have called.</summary>
/// <param name="Name">What the model calls it.</param>
public sealed record Tool(string Name)
{
    /// <summary>What the model calls it.</summary>
    public string Name { get; init => field = Require.Text(value, nameof(Name)); } = Require.Text(Name);

    /// <summary>Tells the model what it does, and when to call it.</summary>
    public string? Description { get; init => field = Require.NoNul(value); }

    /// <summary>The JSON schema of an object. With null it takes no arguments.</summary>
    [StringSyntax(StringSyntaxAttribute.Json)]
    public string? Parameters { get; init => field = Require.NoNul(value); }

    internal unsafe sf_tool ToNative(Arena arena) => new()
    {
        name = arena.Add(Name),
        description = arena.Add(Description),
        parameters = arena.Add(Parameters),
    };
}

/// <summary>The model's request to call a <see cref="Tool"/>.</summary>
/// <param name="Id">What <see cref="ChatSession.AppendToolResult"/> names it by.</param>
/// <param name="Name">The tool's.</param>
/// <param name="Arguments">A JSON object. In a reply, it fits the tool's <see cref="Tool.Parameters"/>.</param>
public sealed record ToolCall(string Id, string Name, [StringSyntax(StringSyntaxAttribute.Json)] string Arguments)
{
    internal static unsafe ToolCall[] From(sf_tool_call** native, nuint count)
    {
        ToolCall[] calls = count == 0 ? [] : new ToolCall[count];
        for (int i = 0; i < calls.Length; i++)
        {
            calls[i] = new(Utf8.Read(native[i]->id), Utf8.Read(native[i]->name), Utf8.Read(native[i]->arguments));
        }

        return calls;
    }

    internal unsafe sf_tool_call ToNative(Arena arena) => new()
    {
        id = arena.Add(Id),
        name = arena.Add(Name),
        arguments = arena.Add(Arguments),
    };
}
