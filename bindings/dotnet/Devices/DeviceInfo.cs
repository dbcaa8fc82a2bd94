using System.Text.Json;
using Surefoot.Interop;

namespace Surefoot;

/// <summary>A device, and whether it is usable.</summary>
public sealed class DeviceInfo
{
    /// <summary>
    /// Its name in <see cref="ModelOptions.Device"/>, such as <c>vulkan:0</c> or <c>cpu:avx2</c>. For a GPU API that
    /// lists no device it is the API's, and for a driver that crashed it may be empty.
    /// </summary>
    public string Id { get; init; } = "";

    /// <summary>Its name for a person.</summary>
    public string Name { get; init; } = "";

    /// <summary>Whether a model can run on it, even if another is faster.</summary>
    public bool IsUsable { get; init; }

    /// <summary>A stable word: <c>usable</c>, or a rejection's <see cref="SurefootEvent.Code"/>.</summary>
    public string Code { get; init; } = "";

    /// <summary>Why it was chosen or passed over, for a person.</summary>
    public string Reason { get; init; } = "";

    /// <summary>How fast it evaluates a prompt of the model's, if that was timed.</summary>
    public double? PrefillTokensPerSecond { get; init; }

    /// <summary>How fast it generates with the model, if that was timed.</summary>
    public double? DecodeTokensPerSecond { get; init; }

    /// <summary>What its driver says of it, if it is a GPU that started.</summary>
    public GpuInfo? Gpu { get; init; }

    /// <summary>A line for a log.</summary>
    public override string ToString() => $"{Id} {Name}".Trim() + $": {Reason}";

    internal static DeviceInfo From(JsonElement json) => new()
    {
        Id = json.Text("id"),
        Name = json.Text("name"),
        IsUsable = json.GetProperty("usable").GetBoolean(),
        Code = json.Text("code"),
        Reason = json.Text("reason"),
        PrefillTokensPerSecond = json.Optional("prefill_tps")?.GetDouble(),
        DecodeTokensPerSecond = json.Optional("decode_tps")?.GetDouble(),
        Gpu = json.Optional("kind") is null ? null : GpuInfo.From(json),
    };
}

/// <summary>The kinds of GPU. Later releases may add more.</summary>
public enum GpuKind
{
    /// <summary>A card with memory of its own.</summary>
    Discrete,

    /// <summary>One that shares the host's memory.</summary>
    Integrated,

    /// <summary>A driver that computes on the CPU. It is used only when it is named.</summary>
    Software,
}

/// <summary>What a GPU's driver says of it.</summary>
public sealed class GpuInfo
{
    /// <summary>Its kind.</summary>
    public GpuKind Kind { get; init; }

    /// <summary>Its maker.</summary>
    public string Vendor { get; init; } = "";

    /// <summary>The driver's name and version.</summary>
    public string Driver { get; init; } = "";

    /// <summary>The <see cref="DeviceInfo.Id"/> of the same card through an API that is listed earlier.</summary>
    public string? SameCardAs { get; init; }

    /// <summary>The optional features that Surefoot uses on it, such as <c>integer_dot</c>.</summary>
    public IReadOnlyList<string> Features { get; init; } = [];

    /// <summary>How much of its memory is free.</summary>
    public long FreeBytes { get; init; }

    /// <summary>How much memory it has.</summary>
    public long TotalBytes { get; init; }

    internal static GpuInfo From(JsonElement json) => new()
    {
        Kind = Enum.Parse<GpuKind>(json.Text("kind"), ignoreCase: true),
        Vendor = json.Text("vendor"),
        Driver = json.Text("driver"),
        SameCardAs = json.Optional("same_card_as")?.GetString(),
        Features = [.. json.GetProperty("features").EnumerateArray().Select(feature => feature.ToString())],
        FreeBytes = json.Count("free_bytes"),
        TotalBytes = json.Count("total_bytes"),
    };
}
