using Microsoft.Win32.SafeHandles;
using Surefoot.Interop;

namespace Surefoot;

/// <summary>A recording to transcribe: a file, a stream, samples in memory, or <see cref="LiveAudio"/>.</summary>
/// <remarks>Any rate from 1 to 768 kHz will do. The channels are mixed into one.</remarks>
public abstract class AudioInput
{
    private protected AudioInput()
    {
    }

    /// <summary>An audio or video file, which is read a block at a time.</summary>
    /// <param name="path">The file. Its contents decide the format, never its name.</param>
    public static AudioInput FromFile(string path)
    {
        path = Require.FullPath(path);
        return new Finished(transcriber => transcriber.PushFile(path));
    }

    /// <summary>The bytes of an audio or video file, which are first copied to a temporary file.</summary>
    /// <param name="stream">It is read from its position to its end, and is left open.</param>
    public static AudioInput FromStream(Stream stream)
    {
        ArgumentNullException.ThrowIfNull(stream);
        return stream.CanRead
            ? new Finished(transcriber => PushCopy(transcriber, stream))
            : throw new ArgumentException("The stream cannot be read.", nameof(stream));
    }

    /// <summary>Samples in memory. They are not copied, so leave them alone until the transcription ends.</summary>
    /// <param name="samples">Interleaved. A float has its full scale at 1, and an integer at its type's limit.</param>
    /// <param name="sampleRate">Frames per second.</param>
    /// <param name="channels">Samples per frame.</param>
    public static AudioInput FromSamples(ReadOnlyMemory<float> samples, int sampleRate, int channels = 1) =>
        FromSamples(samples, new PcmLayout(sampleRate, channels), SampleFormat.F32);

    /// <inheritdoc cref="FromSamples(ReadOnlyMemory{float}, int, int)"/>
    public static AudioInput FromSamples(ReadOnlyMemory<short> samples, int sampleRate, int channels = 1) =>
        FromSamples(samples, new PcmLayout(sampleRate, channels), SampleFormat.S16);

    /// <inheritdoc cref="FromSamples(ReadOnlyMemory{float}, int, int)"/>
    public static AudioInput FromSamples(ReadOnlyMemory<int> samples, int sampleRate, int channels = 1) =>
        FromSamples(samples, new PcmLayout(sampleRate, channels), SampleFormat.S32);

    /// <summary>A transcription is about to start. Unless this throws, <see cref="End"/> follows it.</summary>
    internal virtual void Begin()
    {
    }

    /// <summary>Pushes all of the recording, on the transcription's thread.</summary>
    internal abstract void Feed(Transcriber transcriber);

    internal virtual void End()
    {
    }

    private static Finished FromSamples<T>(ReadOnlyMemory<T> samples, PcmLayout layout, SampleFormat format)
        where T : unmanaged
    {
        _ = layout.FramesIn(samples.Span);
        return new Finished(transcriber => transcriber.Push(samples.Span, layout, format));
    }

    // The library's decoders take only paths, and some formats cannot be read in one pass.
    private static void PushCopy(Transcriber transcriber, Stream stream)
    {
        string path = Path.GetTempFileName();
        try
        {
            CopyAsync().GetAwaiter().GetResult();
            if (!OperatingSystem.IsLinux())
            {
                transcriber.PushFile(path);
                return;
            }

            // Without a name, the copy goes however the process ends.
            using SafeFileHandle copy = File.OpenHandle(path);
            File.Delete(path);
            transcriber.PushFile($"/proc/self/fd/{copy.DangerousGetHandle()}");
        }
        finally
        {
            File.Delete(path);
        }

        async Task CopyAsync()
        {
            using FileStream file = File.OpenWrite(path);
            await stream.CopyToAsync(file, transcriber.Token).ConfigureAwait(false);
        }
    }

    private sealed class Finished(Action<Transcriber> feed) : AudioInput
    {
        internal override void Feed(Transcriber transcriber) => feed(transcriber);
    }
}
