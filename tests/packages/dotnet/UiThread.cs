using System.Collections.Concurrent;

internal static class UiThread
{
    // Each callback holds the library's thread until the UI has taken a message, which it could not if it were that
    // thread, or were waiting for it.
    public static Task ItTakesMessagesDuringEveryLongCall() => MessageLoop.Run(async ui =>
    {
        var progress = new Watcher<WorkProgress>(_ => ui.WaitUntilItTakesAMessage());
        var events = new Watcher<SurefootEvent>(_ => ui.WaitUntilItTakesAMessage());
        ModelOptions options = Cpu with { Progress = progress, Events = events };
        await using var model = await Reports(() => LanguageModel.LoadAsync("model.gguf", options));
        await using var whisper = await Reports(() => SpeechModel.LoadAsync("ggml-base.bin", options));
        await using var chat = model.CreateChat();
        await Reports(() => DeviceCatalog.MeasureAsync("model.gguf", options));
        await Reports(() => chat.SendAsync("x", new() { Progress = progress }));
        await Reports(() => Joined(chat.StreamAsync("x", new() { Progress = progress })));
        await Reports(() => whisper.TranscribeAsync("meeting.m4a", new() { Progress = progress }));
        await Reports(() => Joined(whisper.StreamAsync("meeting.m4a", new() { Progress = progress })));

        async Task<T> Reports<T>(Func<Task<T>> call)
        {
            int before = progress.Seen.Count + events.Seen.Count;
            T result = await call();
            True(ui.IsCurrent && progress.Seen.Count + events.Seen.Count > before);
            return result;
        }
    });

    public static Task ALoopThatIsSlowerThanTheModelStillLetsItGo() => MessageLoop.Run(async ui =>
    {
        using var model = await Load("endless");
        using var chat = model.CreateChat();
        int taken = 0, seen = 0, turns = 0;
        await foreach (var _ in chat.StreamAsync("x", new() { MaxTokens = 40 }))
        {
            True(ui.IsCurrent);
            turns += taken > seen ? 1 : 0;
            seen = taken;
            ui.Post(_ => taken++, null);
            Thread.Sleep(10);
        }

        True(turns > 20, $"messages were taken between {turns} of 40 chunks");
    });

    public static Task DisposingAChatDoesNotWaitForItsStep() => MessageLoop.Run(async ui =>
    {
        using var model = await Load();
        var chat = model.CreateChat();
        using SemaphoreSlim entered = new(0), disposed = new(0);
        var hold = new Watcher<WorkProgress>(_ =>
        {
            entered.Release();
            True(disposed.Wait(10_000));
        });
        Task reply = chat.SendAsync("x", new() { Progress = hold });
        await entered.WaitAsync();
        chat.Dispose();
        disposed.Release(9);
        await Throws<OperationCanceledException>(() => reply);
    });

    public static Task WaitingForATaskOnItIsNoDeadlock() => MessageLoop.Run(ui =>
    {
        using var model = Load().Result;
        var chat = model.CreateChat();
        Equal(chat.SendAsync("x").Result.Text, Greeting);
        Equal(string.Concat(chat.StreamAsync("x").ToBlockingEnumerable()), Greeting);
        chat.DisposeAsync().AsTask().Wait();
        return Task.CompletedTask;
    });

    /// <summary>One thread that runs what is posted to it, in order, as WPF's dispatcher does.</summary>
    private sealed class MessageLoop : SynchronizationContext
    {
        private readonly BlockingCollection<Action> _messages = [];

        public bool IsCurrent => Current == this;

        public static Task Run(Func<MessageLoop, Task> app)
        {
            var loop = new MessageLoop();
            var started = new TaskCompletionSource<Task>();
            loop.Post(_ => started.SetResult(Start()), null);
            new Thread(loop.Pump) { IsBackground = true }.Start();
            return started.Task.Unwrap();

            async Task Start() => await app(loop);
        }

        public override void Post(SendOrPostCallback callback, object? state) => _messages.Add(() => callback(state));

        public void WaitUntilItTakesAMessage()
        {
            var taken = new TaskCompletionSource();
            Post(_ => taken.SetResult(), null);
            True(taken.Task.Wait(10_000), "the UI thread takes messages");
        }

        private void Pump()
        {
            SetSynchronizationContext(this);
            foreach (Action message in _messages.GetConsumingEnumerable())
            {
                message();
            }
        }
    }
}
