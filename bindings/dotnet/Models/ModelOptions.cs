using Surefoot.Interop;

namespace Surefoot;

/// <summary>What becomes of a model's float weights as they load. Quantised weights stay as they are.</summary>
public enum Quantization
{
    /// <summary><see cref="Q8"/> for Whisper, and otherwise <see cref="None"/>.</summary>
    Default,

    /// <summary>They stay as they are.</summary>
    None,

    /// <summary>They are converted to Q8_0.</summary>
    Q8,

    /// <summary>They are converted to Q4_0, but for the embedding and the output matrix, which get Q8_0.</summary>
    Q4,
}

/// <summary>How a language model's keys and values are kept.</summary>
public enum KvCacheFormat
{
    /// <summary>As 16-bit floats.</summary>
    F16,

    /// <summary>As Q8_0, in 17/32 of the memory. A device that lacks this format is passed over.</summary>
    Q8,
}

/// <summary>Where and how a model is loaded. None has to be set.</summary>
/// <remarks>Environment variables such as <c>SUREFOOT_DEVICE</c> set what is left at its default.</remarks>
public sealed record ModelOptions
{
    /// <summary>
    /// An order of preference, such as <c>vulkan,cpu</c>, out of <c>auto</c>, <c>cuda[:N]</c>, <c>vulkan[:N]</c>,
    /// <c>d3d12[:N]</c>, <c>cpu[:TIER]</c> and <c>reference</c>. Null is <c>auto</c>: the fastest device that gives
    /// right answers. <c>cpu</c> loads no GPU driver.
    /// </summary>
    public string? Device { get; init => field = Require.NoNul(value); }

    /// <summary>Throws instead of falling back to a device that <see cref="Device"/> does not name.</summary>
    public bool Strict { get; init; }

    /// <summary>CPU threads. Null is one for each physical core that the process may use.</summary>
    public int? Threads { get; init => field = Require.Positive(value); }

    /// <summary>How many layers run on a GPU. Null is as many as fit, and 0 starts no driver.</summary>
    public int? GpuLayers { get; init => field = Require.NotNegative(value); }

    /// <summary>The most to take of a GPU's memory. Null is what it has free.</summary>
    public long? MaxGpuBytes { get; init => field = Require.Positive(value); }

    /// <summary>The most to take of the host's memory, for weights and KV cache. Null is what is available.</summary>
    public long? MaxHostBytes { get; init => field = Require.Positive(value); }

    /// <summary>
    /// The most tokens that a chat holds unless it sets its own, which a GPU leaves room for. Null is the model's own
    /// length, and room for up to 4,096 tokens of it.
    /// </summary>
    public int? ContextLength { get; init => field = Require.Positive(value); }

    /// <summary>What becomes of float weights as they load.</summary>
    public Quantization Quantization { get; init => field = Require.Defined(value); }

    /// <summary>How keys and values are kept.</summary>
    public KvCacheFormat KvCache { get; init => field = Require.Defined(value); }

    /// <summary>
    /// Where the CPU's threads and memory go: <c>auto</c>, <c>system</c>, <c>interleave</c> or <c>node:N</c>.
    /// </summary>
    public string? Numa { get; init => field = Require.NoNul(value); }

    /// <summary>
    /// Whether GPU drivers run in the app's process, where one that crashes takes the app with it, once. Null lets them
    /// only if the system allows no worker process, and <see cref="Strict"/> is not set.
    /// </summary>
    public bool? InProcess { get; init; }

    /// <summary>Where what is learnt about devices is kept. Null is a folder that all of a user's apps share.</summary>
    public string? CacheDirectory { get; init => field = Require.NoNul(value); }

    /// <summary>Times every op for <see cref="LoadedModel.GetProfileJsonAsync"/>, at some cost in speed.</summary>
    public bool Profile { get; init; }

    /// <summary>Is told of the bytes of weights that have been loaded.</summary>
    public IProgress<WorkProgress>? Progress { get; init; }

    /// <summary>
    /// Is told of every decision about the model for as long as it lives: while it loads, and in all its chats and
    /// transcriptions. A <see cref="Progress{T}"/> that is made on a UI thread runs its handler there.
    /// </summary>
    public IProgress<SurefootEvent>? Events { get; init; }

    /// <summary>Runs a call that takes these options, off the caller's thread.</summary>
    internal static Task<T> RunAsync<T>(
        ModelOptions? options, Func<Operation, sf_model_options, T> call, CancellationToken token) =>
        Background.RunAsync(() =>
        {
            options ??= new();
            using var operation = new Operation(token) { Progress = options.Progress, Listener = options.Events };
            return call(operation, options.ToNative(operation));
        });

    private unsafe sf_model_options ToNative(Operation operation) => new()
    {
        device = operation.Arena.Add(Device),
        quantize = operation.Arena.Add(Quantization switch
        {
            Quantization.None => "none",
            Quantization.Q8 => "q8_0",
            Quantization.Q4 => "q4_0",
            _ => null,
        }),
        threads = Threads ?? 0,
        strict = Native.Flag(Strict),
        cancel = operation.CancelFlag,
        on_progress = Operation.ProgressCallback,
        on_event = Operation.EventCallback,
        gpu_layers = GpuLayers ?? Native.Default,
        profile = Native.Flag(Profile),
        gpu_memory = (ulong)(MaxGpuBytes ?? 0),
        context_length = (nuint)(ContextLength ?? 0),
        memory = (ulong)(MaxHostBytes ?? 0),
        numa = operation.Arena.Add(Numa),
        in_process = Native.Flag(InProcess),
        cache_dir = operation.Arena.Add(CacheDirectory),
        kv_cache = operation.Arena.Add(KvCache == KvCacheFormat.Q8 ? "q8_0" : null),
    };
}
