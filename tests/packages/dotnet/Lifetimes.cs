using System.Runtime.CompilerServices;

internal static class Lifetimes
{
    public static async Task EachPartWorksUntilItIsDisposedInAnyOrder()
    {
        foreach (string order in new[] { "mct", "mtc", "cmt", "ctm", "tmc", "tcm" })
        {
            var model = await Load();
            var chat = model.CreateChat();
            var tokenizer = model.CreateTokenizer();
            var parts = new Dictionary<char, (IDisposable Part, Func<Task> Use)>
            {
                ['m'] = (model, () => Task.Run(() => Equal(model.Device[..4], "cpu:"))),
                ['c'] = (chat, async () => Equal((await chat.SendAsync("x")).Text, Greeting)),
                ['t'] = (tokenizer, () => Task.Run(() => Equal(tokenizer.Encode("x").Length, 2))),
            };
            foreach (char name in order)
            {
                parts.Remove(name, out var gone);
                gone.Part.Dispose();
                gone.Part.Dispose();
                await Throws<ObjectDisposedException>(gone.Use, gone.Part.GetType().Name);
                await Task.WhenAll(parts.Values.Select(each => each.Use()));
            }
        }
    }

    public static async Task DisposingAChatCancelsItsReply()
    {
        using var model = await Load("endless");
        for (int round = 0; round < 100; round++)
        {
            var chat = model.CreateChat();
            Task reply = round % 2 == 0 ? chat.SendAsync("x") : Joined(chat.StreamAsync("x"));
            Thread.SpinWait(round * round * 20);
            await (round % 4 < 2 ? Task.Run(chat.Dispose) : chat.DisposeAsync().AsTask());
            await Throws<OperationCanceledException>(() => reply);
        }
    }

    public static async Task DisposingAChatEndsAStreamThatNobodyReads()
    {
        using var model = await Load("endless");
        var chat = model.CreateChat();
        True(await chat.StreamAsync("x").GetAsyncEnumerator().MoveNextAsync());
        await Task.Delay(100);
        await chat.DisposeAsync();
        Equal(chat.LastReply!.FinishReason, FinishReason.Cancelled);
    }

    public static async Task ATranscriptionOutlivesItsModel()
    {
        var whisper = await LoadWhisper();
        var live = new LiveAudio(16000);
        Task<Transcript> transcript = whisper.TranscribeAsync(live);
        await whisper.DisposeAsync();
        await Throws<ObjectDisposedException>(() => whisper.TranscribeAsync("meeting.m4a"));
        live.Write(Beeps(5));
        live.Complete();
        Equal((await transcript).Text, "Hello there");
    }

    public static async Task AChatRefusesASecondCallDuringTheFirst()
    {
        using var model = await Load();
        using var chat = model.CreateChat();
        await foreach (var _ in chat.StreamAsync("x"))
        {
            await Task.Delay(100);
            await Throws<InvalidOperationException>(() => chat.SendAsync("y"), "middle of another call");
            await ThrowsAtOnce<InvalidOperationException>(chat.Clear);
            break;
        }

        chat.Clear();
    }

    public static async Task TheCollectorTakesNothingThatIsInUse()
    {
        var collect = new Watcher<WorkProgress>(_ =>
        {
            GC.Collect();
            GC.WaitForPendingFinalizers();
        });
        Equal((await SendAndForget()).Text, Greeting);

        [MethodImpl(MethodImplOptions.NoInlining)]
        Task<Reply> SendAndForget() =>
            Load().Result.CreateChat().SendAsync(new string('x', 900), new() { Progress = collect });
    }
}
