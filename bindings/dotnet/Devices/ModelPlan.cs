using System.Text.Json;
using Surefoot.Interop;

namespace Surefoot;

/// <summary>Where a model would go, and the memory that it would take.</summary>
public sealed class ModelPlan
{
    /// <summary>As <see cref="LoadedModel.Device"/> would give it.</summary>
    public string Device { get; init; } = "";

    /// <summary>Whether the model fits in the memory that is free now.</summary>
    public bool Fits { get; init; }

    /// <summary>The size of its weights, after any conversion.</summary>
    public long WeightBytes { get; init; }

    /// <summary>The memory that each token of a conversation takes.</summary>
    public long KvBytesPerToken { get; init; }

    /// <summary>How many tokens of context it was trained for.</summary>
    public int TrainedContextLength { get; init; }

    /// <summary>How many tokens of context there is memory for.</summary>
    public long ContextThatFits { get; init; }

    /// <summary>How many layers it has.</summary>
    public int Layers { get; init; }

    /// <summary>How many of them would run on a GPU.</summary>
    public int GpuLayers { get; init; }

    /// <summary>What each device would hold, the GPU first.</summary>
    public IReadOnlyList<DeviceShare> Shares { get; init; } = [];

    internal static ModelPlan From(JsonElement json) => new()
    {
        Device = json.Text("device"),
        Fits = json.GetProperty("fits").GetBoolean(),
        WeightBytes = json.Count("weight_bytes"),
        KvBytesPerToken = json.Count("kv_bytes_per_token"),
        TrainedContextLength = json.GetProperty("context_length").GetInt32(),
        ContextThatFits = json.Count("context_that_fits"),
        Layers = json.GetProperty("layers").GetInt32(),
        GpuLayers = json.GetProperty("gpu_layers").GetInt32(),
        Shares = [.. json.GetProperty("shares").EnumerateArray().Select(DeviceShare.From)],
    };
}

/// <summary>One device's part of a <see cref="ModelPlan"/>.</summary>
public sealed class DeviceShare
{
    /// <summary>Its <see cref="DeviceInfo.Id"/>.</summary>
    public string Device { get; init; } = "";

    /// <summary>What it would hold, for a person.</summary>
    public string Holds { get; init; } = "";

    /// <summary>The size of those weights.</summary>
    public long WeightBytes { get; init; }

    /// <summary>The memory that each token of a conversation takes on it.</summary>
    public long KvBytesPerToken { get; init; }

    /// <summary>The memory that the model may take on it.</summary>
    public long AvailableBytes { get; init; }

    internal static DeviceShare From(JsonElement json) => new()
    {
        Device = json.Text("device"),
        Holds = json.Text("holds"),
        WeightBytes = json.Count("weight_bytes"),
        KvBytesPerToken = json.Count("kv_bytes_per_token"),
        AvailableBytes = json.Count("available_bytes"),
    };
}
