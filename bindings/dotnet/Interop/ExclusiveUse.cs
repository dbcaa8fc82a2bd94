namespace Surefoot.Interop;

/// <summary>
/// Owns a handle that takes one call at a time, and lets it be disposed in the middle of one. A call may queue behind
/// one that is about to end, as an app that replaces a request cancels the last and does not wait for it.
/// </summary>
internal sealed class ExclusiveUse(NativeHandle handle, Type owner) : IDisposable, IAsyncDisposable
{
    private readonly Lock _gate = new();
    private Turn? _latest;
    private bool _disposed;

    /// <summary>Wait for the turn's <see cref="Turn.Ready"/> before using the handle or disposing the turn.</summary>
    public Turn Take(CancellationToken token, bool isBrief = false)
    {
        lock (_gate)
        {
            ObjectDisposedException.ThrowIf(_disposed, owner);
            return _latest = _latest is not { EndsSoon: false }
                ? new Turn(this, new Lease(handle), _latest?.Ended ?? Task.CompletedTask, isBrief, token)
                : throw new InvalidOperationException(
                    $"This {owner.Name} is in the middle of another call. Cancel it, wait for it, or use a second one.");
        }
    }

    /// <summary>Makes a brief call now or, with no waiting, as soon as a cancelled one has ended.</summary>
    public void Run(Action call)
    {
        Turn turn = Take(CancellationToken.None, isBrief: true);
        if (turn.Ready.IsCompleted)
        {
            Finish();
        }
        else
        {
            _ = turn.Ready.ContinueWith(_ => Finish(), TaskScheduler.Default);
        }

        void Finish()
        {
            using (turn)
            {
                call();
            }
        }
    }

    public void Dispose()
    {
        _ = Close();
        handle.Dispose();
    }

    public async ValueTask DisposeAsync()
    {
        await Close().ConfigureAwait(ConfigureAwaitOptions.ForceYielding);
        handle.Dispose();
    }

    /// <summary>Refuses further turns and cancels the latest. The task ends with that turn.</summary>
    private Task Close()
    {
        lock (_gate)
        {
            _disposed = true;
            _latest?.Cancel();
            return _latest?.Ended ?? Task.CompletedTask;
        }
    }

    public sealed class Turn(ExclusiveUse use, Lease lease, Task ready, bool isBrief, CancellationToken token)
        : IDisposable
    {
        private readonly CancellationTokenSource _stop = CancellationTokenSource.CreateLinkedTokenSource(token);
        private readonly TaskCompletionSource _ended = new(TaskCreationOptions.RunContinuationsAsynchronously);

        /// <summary>Is cancelled with the caller's token, and when the owner is disposed.</summary>
        public CancellationToken Token => _stop.Token;

        /// <summary>Ends with the turn before.</summary>
        public Task Ready => ready;

        public Task Ended => _ended.Task;

        public bool EndsSoon => isBrief || _stop.IsCancellationRequested;

        public void Cancel() => _stop.Cancel();

        public void Dispose()
        {
            // First, since this may free the handle, which Close's task is to outlast.
            lease.Dispose();
            lock (use._gate)
            {
                use._latest = use._latest == this ? null : use._latest;
            }

            _stop.Dispose();
            _ended.SetResult();
        }
    }
}
