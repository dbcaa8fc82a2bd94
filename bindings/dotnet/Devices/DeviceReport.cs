using System.Text.Json;
using Surefoot.Interop;

namespace Surefoot;

/// <summary>Every device with its verdict, and the one that would be chosen.</summary>
public sealed class DeviceReport
{
    /// <summary>The GPUs, an entry for each GPU API that has none, and the CPU's tiers.</summary>
    public IReadOnlyList<DeviceInfo> Devices { get; init; } = [];

    /// <summary>The device that a model would load on, or for a split its GPU. Null if none is allowed.</summary>
    public DeviceInfo? Chosen { get; init; }

    /// <summary>Why that one, or why none, for a person.</summary>
    public string Reason { get; init; } = "";

    /// <summary>How many CPU threads a model would use.</summary>
    public int Threads { get; init; }

    /// <summary>Why so many, for a person.</summary>
    public string ThreadsReason { get; init; } = "";

    /// <summary>Where the model would go. Null if no model was named, or no device is allowed.</summary>
    public ModelPlan? Plan { get; init; }

    /// <summary>All of this as <c>surefoot devices --json</c> prints it, such as for a support ticket.</summary>
    public JsonElement Details { get; init; }

    internal static DeviceReport Parse(string json)
    {
        var details = JsonElement.Parse(json);
        DeviceInfo[] devices = [.. details.GetProperty("devices").EnumerateArray().Select(DeviceInfo.From)];
        string? chosen = details.Optional("chosen")?.GetString();
        return new DeviceReport
        {
            Devices = devices,
            Chosen = Array.Find(devices, device => device.Id == chosen),
            Reason = details.Text("reason"),
            Threads = details.GetProperty("threads").GetInt32(),
            ThreadsReason = details.Text("threads_reason"),
            Plan = details.Optional("plan") is { } plan ? ModelPlan.From(plan) : null,
            Details = details,
        };
    }
}
