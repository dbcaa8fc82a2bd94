using Surefoot.Interop;

namespace Surefoot;

/// <summary>How finely a transcript is timed.</summary>
public enum TimestampDetail
{
    /// <summary>Each segment has its times.</summary>
    Segments = 0,

    /// <summary>Each word has too.</summary>
    Words = 1,

    /// <summary>Each window of 30 seconds is one segment, and a word on the line between two may be lost.</summary>
    None = 2,
}

/// <summary>How a recording is transcribed. None has to be set.</summary>
public sealed record TranscriptionOptions
{
    private static readonly sf_transcriber_options s_defaults = new();

    /// <summary>
    /// A code such as <c>de</c>, a culture's name such as <c>de-AT</c>, or an English name. Null detects the language
    /// in the first speech.
    /// </summary>
    public string? Language { get; init => field = Require.NoNul(value); }

    /// <summary>Text that is taken to come before the recording, for its names and its style.</summary>
    public string? Prompt { get; init => field = Require.NoNul(value); }

    /// <summary>Writes English, whatever the language.</summary>
    public bool Translate { get; init; }

    /// <summary>How finely the transcript is timed.</summary>
    public TimestampDetail Timestamps { get; init => field = Require.Defined(value); }

    /// <summary>Cuts segments that are longer than so many characters between words. Null is no limit.</summary>
    public int? MaxSegmentLength { get; init => field = Require.NotNegative(value); }

    /// <summary>The beams at temperature 0, up to 16. The default is 1, which is greedy.</summary>
    public int BeamSize { get; init; } = s_defaults.beam_size;

    /// <summary>How many samples to take above temperature 0, up to 16. The default is 5.</summary>
    public int BestOf { get; init; } = s_defaults.best_of;

    /// <summary>The temperature of each window's first reading, up to 1. The default is 0.</summary>
    public float Temperature { get; init; } = s_defaults.temperature;

    /// <summary>How much hotter a doubtful window is read again. The default is 0.2, and 0 reads none again.</summary>
    public float TemperatureStep { get; init; } = s_defaults.temperature_step;

    /// <summary>Text that compresses more than so many times is doubtful. The default is 2.4.</summary>
    public float CompressionThreshold { get; init; } = s_defaults.compression_threshold;

    /// <summary>Text with a lower mean log probability is doubtful. The default is -1.</summary>
    public float LogProbabilityThreshold { get; init; } = s_defaults.log_probability_threshold;

    /// <summary>Doubtful text is dropped if no speech is likelier than this. The default is 0.6.</summary>
    public float NoSpeechThreshold { get; init; } = s_defaults.no_speech_threshold;

    /// <summary>Lets silence, steady noise and tones reach the model, which may invent words for them.</summary>
    public bool HearSilence { get; init; }

    /// <summary>Keeps a window's text from being the next one's prompt.</summary>
    public bool IndependentWindows { get; init; }

    /// <summary>Lets the model write brackets, notes and the like, as in "[applause]".</summary>
    public bool KeepAnnotations { get; init; }

    /// <summary>The seed for sampling above temperature 0. Null is a new one each time.</summary>
    public long? Seed { get; init; } = 0;

    /// <summary>Is told of the milliseconds of audio that have been transcribed.</summary>
    public IProgress<WorkProgress>? Progress { get; init; }

    /// <summary>Is told of the decisions about this recording, as <see cref="ModelOptions.Events"/> is.</summary>
    public IProgress<SurefootEvent>? Events { get; init; }

    internal unsafe sf_transcriber_options ToNative(Operation operation) => new()
    {
        language = operation.Arena.Add(Language),
        prompt = operation.Arena.Add(Prompt),
        translate = Native.Flag(Translate),
        timestamps = Timestamps,
        beam_size = BeamSize,
        best_of = BestOf,
        temperature = Temperature,
        temperature_step = TemperatureStep,
        compression_threshold = CompressionThreshold,
        log_probability_threshold = LogProbabilityThreshold,
        no_speech_threshold = NoSpeechThreshold,
        hear_silence = Native.Flag(HearSilence),
        independent_windows = Native.Flag(IndependentWindows),
        keep_annotations = Native.Flag(KeepAnnotations),
        max_segment_length = MaxSegmentLength ?? 0,
        seed = Seed ?? Native.Default,
        cancel = operation.CancelFlag,
        on_segment = Operation.SegmentCallback,
        on_progress = Operation.ProgressCallback,
        on_event = Operation.EventCallback,
    };
}
