namespace Surefoot;

/// <summary>The text of a whole recording.</summary>
public sealed class Transcript
{
    /// <summary>All that was said. Empty if nothing was.</summary>
    public string Text { get; init; } = "";

    /// <summary>The same, in stretches with their times.</summary>
    public IReadOnlyList<TranscriptSegment> Segments { get; init; } = [];

    /// <summary>The language's code, such as <c>de</c>. Null if there was no speech to detect it in.</summary>
    public string? Language { get; init; }

    /// <summary>How likely that language is, from 0 to 1.</summary>
    public double LanguageProbability { get; init; }

    /// <summary>The recording's length.</summary>
    public TimeSpan Duration { get; init; }

    /// <summary>Where the last step ran, as in <see cref="LoadedModel.Device"/>.</summary>
    public string Device { get; init; } = "";

    /// <summary>What was decided on the way, such as a failover, or that a file is only partly readable.</summary>
    public IReadOnlyList<SurefootEvent> Events { get; init; } = [];

    /// <summary>The <see cref="Text"/>.</summary>
    public override string ToString() => Text;
}

/// <summary>A stretch of speech, of about a sentence. Times never run backwards, nor past the recording.</summary>
public sealed class TranscriptSegment
{
    /// <summary>When it starts, from the start of the recording.</summary>
    public TimeSpan Start { get; init; }

    /// <summary>When it ends.</summary>
    public TimeSpan End { get; init; }

    /// <summary>What was said, with the space before it, so that the segments add up to the transcript.</summary>
    public string Text { get; init; } = "";

    /// <summary>With <see cref="TimestampDetail.Words"/>, the words that add up to its text. Otherwise empty.</summary>
    public IReadOnlyList<TranscriptWord> Words { get; init; } = [];

    /// <summary>The code of the recording's language, as far as it is known by now.</summary>
    public string Language { get; init; } = "";

    /// <summary>How sure the model was of the window of up to 30 seconds that this comes from.</summary>
    public double MeanLogProbability { get; init; }

    /// <summary>How likely it is that there is no speech in that window.</summary>
    public double NoSpeechProbability { get; init; }

    /// <summary>The temperature that the window was read at.</summary>
    public double Temperature { get; init; }

    /// <summary>The <see cref="Text"/>.</summary>
    public override string ToString() => Text;
}

/// <summary>A word, and when it was said.</summary>
public sealed class TranscriptWord
{
    /// <summary>When it starts, from the start of the recording.</summary>
    public TimeSpan Start { get; init; }

    /// <summary>When it ends.</summary>
    public TimeSpan End { get; init; }

    /// <summary>The word, with the space before it and the punctuation around it.</summary>
    public string Text { get; init; } = "";

    /// <summary>How sure the model was of it, from 0 to 1.</summary>
    public double Probability { get; init; }

    /// <summary>The <see cref="Text"/>.</summary>
    public override string ToString() => Text;
}
