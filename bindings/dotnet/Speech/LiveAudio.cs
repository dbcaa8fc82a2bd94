using System.Threading.Channels;
using Surefoot.Interop;

namespace Surefoot;

/// <summary>Audio that is transcribed as it is recorded. It serves one transcription.</summary>
/// <remarks>
/// Any thread may call it, an audio driver's too: no call waits for the model. Text comes whenever more than 30 seconds
/// wait, on <see cref="Flush"/>, and at the end. What is written once the audio is complete, or once its transcription
/// has ended, is dropped.
/// </remarks>
/// <param name="sampleRate">Frames per second.</param>
/// <param name="channels">Samples per frame.</param>
public sealed class LiveAudio(int sampleRate, int channels = 1) : AudioInput
{
    private readonly PcmLayout _layout = new(sampleRate, channels);
    private readonly Channel<Step> _steps = Channel.CreateUnbounded<Step>();
    private long _waitingFrames;
    private bool _taken;

    /// <summary>How much audio the model has yet to take. It grows for as long as the model cannot keep up.</summary>
    public TimeSpan Backlog => TimeSpan.FromSeconds((double)Interlocked.Read(ref _waitingFrames) / _layout.SampleRate);

    /// <summary>Adds a copy of some samples. The text does not depend on how the audio is cut.</summary>
    /// <param name="samples">Interleaved. A float has its full scale at 1, and an integer at its type's limit.</param>
    public void Write(ReadOnlySpan<float> samples) => Write(samples, SampleFormat.F32);

    /// <inheritdoc cref="Write(ReadOnlySpan{float})"/>
    public void Write(ReadOnlySpan<short> samples) => Write(samples, SampleFormat.S16);

    /// <inheritdoc cref="Write(ReadOnlySpan{float})"/>
    public void Write(ReadOnlySpan<int> samples) => Write(samples, SampleFormat.S32);

    /// <summary>Asks for the text so far. Call it at a pause, as a word that it cuts may be lost.</summary>
    public void Flush() => Add(new Step(0, transcriber => transcriber.Flush()));

    /// <summary>Ends the recording. The transcription ends once it has taken the rest.</summary>
    public void Complete() => _steps.Writer.TryComplete();

    internal override void Begin()
    {
        if (Interlocked.Exchange(ref _taken, true))
        {
            throw new InvalidOperationException("Live audio can be transcribed only once.");
        }
    }

    internal override void Feed(Transcriber transcriber)
    {
        foreach (Step step in _steps.Reader.ReadAllAsync(transcriber.Token).ToBlockingEnumerable())
        {
            transcriber.Token.ThrowIfCancellationRequested();
            try
            {
                step.Run(transcriber);
            }
            finally
            {
                Interlocked.Add(ref _waitingFrames, -step.Frames);
            }
        }
    }

    internal override void End()
    {
        Complete();
        while (_steps.Reader.TryRead(out Step step))
        {
            Interlocked.Add(ref _waitingFrames, -step.Frames);
        }
    }

    private void Write<T>(ReadOnlySpan<T> samples, SampleFormat format)
        where T : unmanaged
    {
        T[] copy = samples.ToArray();
        Add(new Step(_layout.FramesIn(samples), transcriber => transcriber.Push<T>(copy, _layout, format)));
    }

    private void Add(Step step)
    {
        Interlocked.Add(ref _waitingFrames, step.Frames);
        if (!_steps.Writer.TryWrite(step))
        {
            Interlocked.Add(ref _waitingFrames, -step.Frames);
        }
    }

    private readonly record struct Step(int Frames, Action<Transcriber> Run);
}
