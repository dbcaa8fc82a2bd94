using Surefoot.Interop;

namespace Surefoot;

/// <summary>A <see cref="LanguageModel"/> or a <see cref="SpeechModel"/> that has been loaded onto a device.</summary>
/// <remarks>Any number of threads may use a model at once. Their steps take turns.</remarks>
public abstract class LoadedModel : IDisposable, IAsyncDisposable
{
    private readonly IProgress<SurefootEvent>? _listener;
    private volatile bool _disposed;

    private protected unsafe LoadedModel(Loaded loaded)
    {
        (Handle, LoadEvents, _listener) = loaded;
        sf_model_info* info = InfoOf(Handle);
        Name = Utf8.Read(info->name);
        WeightBytes = (long)info->weight_bytes;
        Layers = (int)info->layers;
    }

    private unsafe delegate T InfoReader<T>(sf_model_info* info);

    /// <summary>Its name, as its files give it.</summary>
    public string Name { get; }

    /// <summary>The size of its weights, after any conversion.</summary>
    public long WeightBytes { get; }

    /// <summary>How many layers it has.</summary>
    public int Layers { get; }

    /// <summary>
    /// Where it runs now, such as <c>cuda:0</c>, <c>cpu:avx2</c>, or for a split <c>vulkan:0+cpu:avx2</c>. A failover
    /// changes this.
    /// </summary>
    public unsafe string Device => ReadInfo(info => Utf8.Read(info->device));

    /// <summary>Why it runs there, for a person: why the device was chosen, or what the latest failover was.</summary>
    public unsafe string DeviceReason => ReadInfo(info => Utf8.Read(info->reason));

    /// <summary>How many of its layers run on a GPU now.</summary>
    public unsafe int GpuLayers => ReadInfo(info => (int)info->gpu_layers);

    /// <summary>How many CPU threads it uses now.</summary>
    public unsafe int Threads => ReadInfo(info => (int)info->threads);

    /// <summary>What was decided while it loaded, such as why each other device was passed over.</summary>
    public IReadOnlyList<SurefootEvent> LoadEvents { get; }

    /// <summary>Use it under a lease from <see cref="Borrow"/>.</summary>
    internal ModelHandle Handle { get; }

    /// <summary>Makes a tokenizer with this model's vocabulary, which may outlive the model.</summary>
    public Tokenizer CreateTokenizer()
    {
        using Lease lease = Borrow();
        Operation.CheckAlone(Native.sf_model_get_tokenizer(Handle, out TokenizerHandle tokenizer));
        return new Tokenizer(tokenizer);
    }

    /// <summary>
    /// What its GPU has been asked to do so far and, with <see cref="ModelOptions.Profile"/>, the time of each op.
    /// </summary>
    public unsafe Task<string> GetProfileJsonAsync() =>
        RunAsync(() => TakeJson(Native.sf_model_get_profile(Handle, out byte* json), json));

    /// <summary>The kernels that <see cref="ModelOptions.Profile"/> timed, in Chrome's Trace Event Format.</summary>
    public unsafe Task<string> GetTimelineJsonAsync() =>
        RunAsync(() => TakeJson(Native.sf_model_get_timeline(Handle, out byte* json), json));

    /// <summary>
    /// Frees the weights, once no chat or transcription needs them: those that exist go on working. Freeing a large
    /// model takes a moment, so on a UI thread prefer <see cref="DisposeAsync"/>.
    /// </summary>
    public void Dispose()
    {
        _disposed = true;
        Handle.Dispose();
        GC.SuppressFinalize(this);
    }

    /// <summary>Does what <see cref="Dispose"/> does, off the caller's thread.</summary>
    public ValueTask DisposeAsync()
    {
        _disposed = true;
        GC.SuppressFinalize(this);
        return new ValueTask(Task.Run(Handle.Dispose));
    }

    internal Lease Borrow()
    {
        ObjectDisposedException.ThrowIf(_disposed, this);
        return new Lease(Handle);
    }

    internal void Hear(SurefootEvent heard) => _listener?.Report(heard);

    private protected static unsafe Task<T> LoadAsync<T>(
        string path, ModelOptions? options, bool transcribes, Func<Loaded, T> make, CancellationToken token)
    {
        path = Require.FullPath(path);
        return ModelOptions.RunAsync(options, Load, token);

        T Load(Operation operation, sf_model_options native)
        {
            ModelHandle handle = operation.Check(Native.sf_model_load(path, native, out ModelHandle made), made);
            if (InfoOf(handle)->transcribes == Native.Flag(transcribes))
            {
                return make(new Loaded(handle, operation.Events, options?.Events));
            }

            handle.Dispose();
            throw new SurefootException(
                SurefootError.Unsupported,
                transcribes
                    ? $"{path} is a language model, and cannot transcribe; load it as a {nameof(LanguageModel)}"
                    : $"{path} turns speech into text, and cannot chat; load it as a {nameof(SpeechModel)}");
        }
    }

    /// <summary>The result lives as long as the handle.</summary>
    private protected static unsafe sf_model_info* InfoOf(ModelHandle handle)
    {
        Operation.CheckAlone(Native.sf_model_get_info(handle, out sf_model_info* info));
        return info;
    }

    /// <summary>Runs work off the caller's thread, to its end even if the model is disposed meanwhile.</summary>
    private protected async Task<T> RunAsync<T>(Func<T> work)
    {
        using Lease lease = Borrow();
        return await Background.RunAsync(work).ConfigureAwait(false);
    }

    private static unsafe string TakeJson(Status status, byte* json)
    {
        Operation.CheckAlone(status);
        return Utf8.Take(json);
    }

    private unsafe T ReadInfo<T>(InfoReader<T> read)
    {
        using Lease lease = Borrow();
        return read(InfoOf(Handle));
    }

    private protected readonly record struct Loaded(
        ModelHandle Handle, IReadOnlyList<SurefootEvent> Events, IProgress<SurefootEvent>? Listener);
}
