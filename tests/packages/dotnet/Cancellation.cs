internal static class Cancellation
{
    public static async Task ACancelledTokenStartsNothing()
    {
        var token = new CancellationToken(canceled: true);
        using var model = await Load();
        using var whisper = await LoadWhisper();
        using var chat = model.CreateChat();
        Task[] tasks =
        [
            LanguageModel.LoadAsync("model.gguf", Cpu, token),
            DeviceCatalog.ListAsync(Cpu, token),
            chat.SendAsync("x", null, token),
            whisper.TranscribeAsync("meeting.m4a", null, token),
            Joined(whisper.StreamAsync("meeting.m4a", null, token)),
        ];
        foreach (Task task in tasks)
        {
            Equal((await Throws<OperationCanceledException>(() => task)).CancellationToken, token);
            True(task.IsCanceled);
        }

        Equal(PromptOf(await chat.SendAsync("y")), "user=y;assistant=");
        await Throws<OperationCanceledException>(() => chat.SendAsync("z", null, token));
        True(chat.LastReply is null);
    }

    public static async Task ARequestReplacesOneThatWasJustCancelled()
    {
        using var model = await Load("endless");
        using var chat = model.CreateChat();
        for (int round = 0; round < 50; round++)
        {
            using var stop = new CancellationTokenSource();
            Task first = round % 2 == 0
                ? chat.SendAsync("x", null, stop.Token)
                : Joined(chat.StreamAsync("x", null, stop.Token));
            Thread.SpinWait(round * round * 50);
            stop.Cancel();
            chat.Clear();
            chat.Append(MessageRole.System, "s");
            Equal(PromptOf(await chat.SendAsync("y", new() { MaxTokens = 1 })), "system=s;user=y;assistant=");
            await Throws<OperationCanceledException>(() => first);
        }
    }

    public static async Task LoadingStopsPartWay()
    {
        using var stop = new CancellationTokenSource();
        var progress = new Watcher<WorkProgress>(_ => stop.Cancel());
        await Throws<OperationCanceledException>(
            () => LanguageModel.LoadAsync("model.gguf", Cpu with { Progress = progress }, stop.Token));
        True(progress.Seen[^1].Fraction < 1);
    }

    public static async Task APromptStopsPartWayAndARetryGoesOnFromThere()
    {
        using var model = await Load();
        using var chat = model.CreateChat();
        using var stop = new CancellationTokenSource();
        var progress = new Watcher<WorkProgress>(seen => (seen.Done > 0 ? stop : null)?.Cancel());
        string text = new('x', 900);
        await Throws<OperationCanceledException>(() => chat.SendAsync(text, new() { Progress = progress }, stop.Token));
        Equal(chat.LastReply!.FinishReason, FinishReason.Cancelled);
        Reply retry = await chat.SendAsync(text);
        Equal((PromptOf(retry), (long)retry.ReusedTokenCount), ($"user={text};assistant=", progress.Seen[^1].Done));
        True(retry.ReusedTokenCount is > 0 and < 900);
    }

    public static async Task NoChunkComesAfterEitherTokenIsCancelled()
    {
        using var model = await Load("endless");
        using var chat = model.CreateChat();
        foreach (bool asArgument in new[] { true, false })
        {
            using var stop = new CancellationTokenSource();
            int chunks = 0;
            var thrown = await Throws<OperationCanceledException>(async () =>
            {
                await foreach (var _ in chat.StreamAsync("x", null, asArgument ? stop.Token : default)
                    .WithCancellation(asArgument ? default : stop.Token))
                {
                    chunks++;
                    await Task.Delay(50);
                    stop.Cancel();
                }
            });
            Equal((chunks, thrown.CancellationToken), (1, stop.Token));
            Equal((chat.LastReply!.FinishReason, chat.LastReply.Text), (FinishReason.Cancelled, "a"));
        }
    }

    public static async Task LeavingTheLoopEndsTheReplyAndKeepsWhatWasWritten()
    {
        using var model = await Load("endless");
        using var chat = model.CreateChat();
        await foreach (var _ in chat.StreamAsync("x"))
        {
            await Task.Delay(200);
            break;
        }

        Reply left = chat.LastReply!;
        True(left is { FinishReason: FinishReason.Cancelled, Text: "a" });
        Reply next = await chat.SendAsync("y", new() { MaxTokens = 1 });
        Equal(PromptOf(next), $"user=x;assistant={left.Text};user=y;assistant=");
    }

    public static async Task AListenersExceptionEndsTheCallAndNotTheProcess()
    {
        var progress = new Watcher<WorkProgress>(_ => throw new FormatException("mine"));
        var events = new Watcher<SurefootEvent>(_ => throw new FormatException("mine"));
        await Throws<FormatException>(() => LanguageModel.LoadAsync("model.gguf", Cpu with { Events = events }));
        using var model = await Load();
        using var chat = model.CreateChat();
        await Throws<FormatException>(() => Joined(chat.StreamAsync("x", new() { Progress = progress })), "mine");
        Equal((await chat.SendAsync("x")).Text, Greeting);
        using var whisper = await LoadWhisper();
        await Throws<FormatException>(() => whisper.TranscribeAsync("meeting.m4a", new() { Progress = progress }));
    }

    public static async Task ATranscriptionStopsWhileItWaitsForAudio()
    {
        using var whisper = await LoadWhisper();
        using var stop = new CancellationTokenSource(100);
        var live = new LiveAudio(16000);
        await Throws<OperationCanceledException>(() => whisper.TranscribeAsync(live, null, stop.Token));
        live.Write(Beeps(1));
        Equal(live.Backlog, TimeSpan.Zero);
    }

    public static async Task ATranscriptionStopsPartWay()
    {
        using var whisper = await LoadWhisper();
        using var stop = new CancellationTokenSource();
        var progress = new Watcher<WorkProgress>(seen => (seen.Done > 0 ? stop : null)?.Cancel());
        var audio = AudioInput.FromSamples(Beeps(200), 16000);
        await Throws<OperationCanceledException>(
            () => whisper.TranscribeAsync(audio, new() { Progress = progress }, stop.Token));
        True(progress.Seen[^1] is { Done: < 100_000, Total: 200_000 });
        Equal((await whisper.StreamAsync(audio).FirstAsync()).Text, " Hello");
    }
}
