namespace Surefoot;

/// <summary>The rate and the channels of interleaved samples.</summary>
internal readonly struct PcmLayout
{
    public PcmLayout(int sampleRate, int channels)
    {
        ArgumentOutOfRangeException.ThrowIfNegativeOrZero(sampleRate);
        ArgumentOutOfRangeException.ThrowIfNegativeOrZero(channels);
        SampleRate = sampleRate;
        Channels = channels;
    }

    public int SampleRate { get; }

    public int Channels { get; }

    public int FramesIn<T>(ReadOnlySpan<T> samples) => samples.Length % Channels == 0
        ? samples.Length / Channels
        : throw new ArgumentException(
            $"{samples.Length} samples are no whole number of frames of {Channels} channels.", nameof(samples));
}
