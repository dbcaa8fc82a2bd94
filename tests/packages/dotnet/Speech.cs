internal static class Speech
{
    private const string Heard = "0-2.3 Hello|2.3-4 there";

    public static async Task AFileGivesTimedSegments()
    {
        using var whisper = await LoadWhisper();
        Watcher<WorkProgress> progress = new();
        var options = new TranscriptionOptions { Language = "de-AT", Progress = progress };
        Transcript all = await whisper.TranscribeAsync("meeting.m4a", options);
        Equal((all.Text, all.Language, all.Duration.TotalSeconds), ("Hello there", "de", 5));
        Equal(all.Device, whisper.Device);
        Equal((Timed(all.Segments), all.Segments[0].Language), (Heard, "de"));
        Equal(progress.Seen[^1], new WorkProgress(5000, 5000));
        Equal(Timed(await whisper.StreamAsync("meeting.m4a").ToListAsync()), Heard);
    }

    public static async Task TheFlagsReachTheDecoder()
    {
        using var whisper = await LoadWhisper();
        var silence = AudioInput.FromSamples(new float[5 * 16000], 16000);
        Equal((await whisper.TranscribeAsync(silence, new() { HearSilence = true })).Text, "Hello there");

        // A prompt moves the positions that the model recites by.
        True((await whisper.TranscribeAsync("meeting.m4a", new() { Prompt = "Ada" })).Text != "Hello there");
        var minute = AudioInput.FromSamples(Beeps(60), 16000);
        Transcript apart = await whisper.TranscribeAsync(minute, new() { IndependentWindows = true });
        Equal(apart.Text, "Hello there Hello there");
        True((await whisper.TranscribeAsync(minute)).Text != apart.Text);
    }

    public static async Task WordsAddUpToTheirSegment()
    {
        using var whisper = await LoadWhisper();
        Transcript all = await whisper.TranscribeAsync("meeting.m4a", new() { Timestamps = TimestampDetail.Words });
        Equal(string.Join('|', all.Segments.SelectMany(segment => segment.Words)), " Hello| there");
        True(all.Segments[0].Words[0] is { Probability: > 0.9 and <= 1 } word && word.Start <= word.End);
    }

    public static async Task SamplesOfAnyTypeRateAndChannelsAreHeard()
    {
        using var whisper = await LoadWhisper();
        AudioInput[] inputs =
        [
            AudioInput.FromSamples(Beeps(5), 16000),
            AudioInput.FromSamples(Beeps(5, 44100, 2).Select(sample => (short)(sample * 32767)).ToArray(), 44100, 2),
            AudioInput.FromSamples(Beeps(5, 8000).Select(sample => (int)(sample * int.MaxValue)).ToArray(), 8000),
        ];
        foreach (Transcript all in await Task.WhenAll(inputs.Select(input => whisper.TranscribeAsync(input))))
        {
            Equal((Timed(all.Segments), Math.Round(all.Duration.TotalSeconds, 2)), (Heard, 5));
        }

        Transcript silence = await whisper.TranscribeAsync(AudioInput.FromSamples(new float[16000], 16000));
        True(silence is { Text: "", Segments: [], Language: null });
    }

    public static async Task AStreamIsReadAndLeavesNoFile()
    {
        using var whisper = await LoadWhisper();
        using var stream = new MemoryStream(await File.ReadAllBytesAsync("meeting.m4a"));
        Equal(Timed((await whisper.TranscribeAsync(AudioInput.FromStream(stream))).Segments), Heard);
        await Throws<SurefootException>(() => whisper.TranscribeAsync(AudioInput.FromStream(stream)));
        Equal(Directory.GetFiles(Path.GetTempPath(), "tmp*.tmp").Length, 0);
    }

    public static async Task LiveAudioGivesTextOnAFlush()
    {
        using var whisper = await LoadWhisper();
        var live = new LiveAudio(16000);
        foreach (float[] piece in Beeps(5).Chunk(160))
        {
            live.Write(piece);
            Array.Clear(piece);
        }

        Equal(live.Backlog.TotalSeconds, 5);
        live.Flush();
        var segments = new List<TranscriptSegment>();
        await foreach (TranscriptSegment segment in whisper.StreamAsync(live))
        {
            segments.Add(segment);
            live.Complete();
        }

        Equal((Timed(segments), live.Backlog), (Heard, TimeSpan.Zero));
        await Throws<InvalidOperationException>(() => whisper.TranscribeAsync(live), "only once");
    }

    public static async Task ADamagedFileGivesWhatIsThereAndSaysSo()
    {
        using var whisper = await LoadWhisper();
        Watcher<SurefootEvent> events = new();
        Transcript all = await whisper.TranscribeAsync("cut.wav", new() { Events = events });
        Equal((all.Text, all.Events.Single().Code), ("Hello there", "audio_damaged"));
        True(events.Seen.SequenceEqual(all.Events));
    }

    public static async Task EachNumberReachesItsOwnField()
    {
        using var whisper = await LoadWhisper();
        (TranscriptionOptions Options, string Field)[] wrong =
        [
            (new() { BeamSize = 17 }, "beam_size"),
            (new() { BestOf = 0 }, "best_of"),
            (new() { Temperature = 2 }, "temperature must"),
            (new() { TemperatureStep = 2 }, "temperature step"),
            (new() { CompressionThreshold = -1 }, "compression_threshold"),
            (new() { LogProbabilityThreshold = 1 }, "log_probability_threshold"),
            (new() { NoSpeechThreshold = 2 }, "no_speech_threshold"),
        ];
        foreach ((TranscriptionOptions options, string field) in wrong)
        {
            await Throws<ArgumentException>(() => whisper.TranscribeAsync("meeting.m4a", options), field);
        }
    }

    private static string Timed(IEnumerable<TranscriptSegment> segments) => string.Join('|', segments.Select(
        each => FormattableString.Invariant($"{each.Start.TotalSeconds}-{each.End.TotalSeconds}{each.Text}")));
}
