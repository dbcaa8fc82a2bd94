using System.Text.Json;

namespace Surefoot.Interop;

/// <summary>Reads the fields of the library's JSON objects, with no reflection.</summary>
internal static class JsonFields
{
    /// <summary>Null if the field is missing or null.</summary>
    public static JsonElement? Optional(this JsonElement json, string name) =>
        json.TryGetProperty(name, out JsonElement value) && value.ValueKind != JsonValueKind.Null ? value : null;

    public static string Text(this JsonElement json, string name) => json.GetProperty(name).GetString() ?? "";

    /// <summary>The library writes "no limit" as the largest unsigned number.</summary>
    public static long Count(this JsonElement json, string name) =>
        long.CreateSaturating(json.GetProperty(name).GetUInt64());
}
