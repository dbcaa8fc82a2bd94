using Surefoot.Interop;

namespace Surefoot;

/// <summary>A Whisper model, which turns speech into text. It may transcribe several recordings at once.</summary>
/// <example>
/// <code>
/// using var model = await SpeechModel.LoadAsync("ggml-base.bin");
/// await foreach (var segment in model.StreamAsync("meeting.m4a"))
///     Console.WriteLine($"{segment.Start}: {segment.Text}");
/// </code>
/// </example>
public sealed class SpeechModel : LoadedModel
{
    private SpeechModel(Loaded loaded)
        : base(loaded)
    {
    }

    /// <inheritdoc cref="LanguageModel.LoadAsync"/>
    /// <param name="path">A <c>ggml-*.bin</c> file of whisper.cpp's, or a Hugging Face folder.</param>
    /// <param name="options">Where and how to load it, and who is told of the progress and the decisions.</param>
    /// <param name="cancellationToken">Stops the loading.</param>
    public static Task<SpeechModel> LoadAsync(
        string path, ModelOptions? options = null, CancellationToken cancellationToken = default) =>
        LoadAsync(path, options, transcribes: true, loaded => new SpeechModel(loaded), cancellationToken);

    /// <summary>Transcribes an audio or video file.</summary>
    /// <param name="path">The file. Its contents decide the format, never its name.</param>
    /// <param name="options">The language, the timestamps and the like.</param>
    /// <param name="cancellationToken">Stops the transcription.</param>
    /// <exception cref="SurefootException">The file cannot be read as audio, or the model failed.</exception>
    public Task<Transcript> TranscribeAsync(
        string path, TranscriptionOptions? options = null, CancellationToken cancellationToken = default) =>
        TranscribeAsync(AudioInput.FromFile(path), options, cancellationToken);

    /// <summary>Transcribes a file, a stream, samples or live audio.</summary>
    /// <param name="audio">The recording.</param>
    /// <param name="options">The language, the timestamps and the like.</param>
    /// <param name="cancellationToken">Stops the transcription.</param>
    /// <exception cref="SurefootException">The audio cannot be read, or the model failed.</exception>
    public Task<Transcript> TranscribeAsync(
        AudioInput audio, TranscriptionOptions? options = null, CancellationToken cancellationToken = default)
    {
        ArgumentNullException.ThrowIfNull(audio);
        return RunAsync(audio, options, null, cancellationToken);
    }

    /// <summary>Transcribes an audio or video file, and gives each segment once it is final.</summary>
    /// <remarks>The work begins when the result is enumerated, and leaving the loop stops it.</remarks>
    /// <inheritdoc cref="TranscribeAsync(string, TranscriptionOptions, CancellationToken)"/>
    public IAsyncEnumerable<TranscriptSegment> StreamAsync(
        string path, TranscriptionOptions? options = null, CancellationToken cancellationToken = default) =>
        StreamAsync(AudioInput.FromFile(path), options, cancellationToken);

    /// <summary>Transcribes a file, a stream, samples or live audio, and gives each segment once it is final.</summary>
    /// <remarks>The work begins when the result is enumerated, and leaving the loop stops it.</remarks>
    /// <inheritdoc cref="TranscribeAsync(AudioInput, TranscriptionOptions, CancellationToken)"/>
    public IAsyncEnumerable<TranscriptSegment> StreamAsync(
        AudioInput audio, TranscriptionOptions? options = null, CancellationToken cancellationToken = default)
    {
        ArgumentNullException.ThrowIfNull(audio);
        return Background.StreamAsync<TranscriptSegment>(
            (segments, stop) => RunAsync(audio, options, segments, stop), cancellationToken);
    }

    private async Task<Transcript> RunAsync(
        AudioInput audio,
        TranscriptionOptions? options,
        Handover<TranscriptSegment>? stream,
        CancellationToken token)
    {
        options ??= new();
        audio.Begin();
        try
        {
            return await RunAsync(Transcribe).ConfigureAwait(false);
        }
        finally
        {
            audio.End();
        }

        Transcript Transcribe()
        {
            using var operation = new Operation(token)
            {
                Model = this,
                Progress = options.Progress,
                Listener = options.Events,
            };
            using var transcriber = new Transcriber(Handle, options, operation, stream);
            audio.Feed(transcriber);
            return transcriber.Finish();
        }
    }
}
