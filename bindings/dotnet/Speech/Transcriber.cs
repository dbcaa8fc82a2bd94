using Surefoot.Interop;

namespace Surefoot;

/// <summary>One recording on its way to text, on its operation's thread.</summary>
internal sealed unsafe class Transcriber : IDisposable
{
    private readonly Operation _operation;
    private readonly TranscriberHandle _handle;
    private readonly Handover<TranscriptSegment>? _stream;
    private readonly List<TranscriptSegment> _segments = [];

    /// <summary>Segments go to the stream if there is one, and else into the transcript.</summary>
    public Transcriber(
        ModelHandle model, TranscriptionOptions options, Operation operation, Handover<TranscriptSegment>? stream)
    {
        _operation = operation;
        _stream = stream;
        _handle = operation.Check(Native.sf_transcriber_create(model, options.ToNative(operation), out var made), made);
        operation.OnSegment = Hear;
    }

    public CancellationToken Token => _operation.Token;

    public void Push<T>(ReadOnlySpan<T> samples, PcmLayout layout, SampleFormat format)
        where T : unmanaged
    {
        fixed (T* first = samples)
        {
            var audio = new sf_audio
            {
                samples = first,
                frames = (nuint)(samples.Length / layout.Channels),
                sample_rate = (uint)layout.SampleRate,
                channels = (uint)layout.Channels,
                format = format,
            };
            _operation.Check(Native.sf_transcriber_push(_handle, audio));
        }
    }

    public void PushFile(string path) => _operation.Check(Native.sf_transcriber_push_file(_handle, path));

    public void Flush() => _operation.Check(Native.sf_transcriber_flush(_handle));

    public Transcript Finish()
    {
        Flush();
        sf_transcriber_info* info = Info();
        return new Transcript
        {
            Text = string.Concat(_segments.Select(segment => segment.Text)).Trim(),
            Segments = _segments.AsReadOnly(),
            Language = info->language is null ? null : Utf8.Read(info->language),
            LanguageProbability = info->language_probability,
            Duration = Time(info->audio_seconds),
            Device = Utf8.Read(info->device),
            Events = _operation.Events,
        };
    }

    public void Dispose() => _handle.Dispose();

    // TimeSpan.FromSeconds truncates, which would make 2.2999999 of 2.3 seconds.
    private static TimeSpan Time(double seconds) => new((long)Math.Round(seconds * TimeSpan.TicksPerSecond));

    private sf_transcriber_info* Info()
    {
        Operation.CheckAlone(Native.sf_transcriber_get_info(_handle, out sf_transcriber_info* info));
        return info;
    }

    private void Hear(sf_segment* native)
    {
        var words = new TranscriptWord[native->word_count];
        for (int i = 0; i < words.Length; i++)
        {
            sf_word* word = native->words[i];
            words[i] = new TranscriptWord
            {
                Start = Time(word->start),
                End = Time(word->end),
                Text = Utf8.Read(word->text),
                Probability = word->probability,
            };
        }

        var segment = new TranscriptSegment
        {
            Start = Time(native->start),
            End = Time(native->end),
            Text = Utf8.Read(native->text),
            Words = words,
            Language = Utf8.Read(Info()->language),
            MeanLogProbability = native->mean_log_probability,
            NoSpeechProbability = native->no_speech_probability,
            Temperature = native->temperature,
        };
        if (_stream is null)
        {
            _segments.Add(segment);
        }
        else if (Token.IsCancellationRequested || !_stream.Give(segment, Token))
        {
            throw new OperationCanceledException(Token);
        }
    }
}
