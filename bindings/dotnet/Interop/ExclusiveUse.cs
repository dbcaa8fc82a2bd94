namespace Surefoot.Interop;

/// <summary>Owns a handle that takes one call at a time, and lets it be disposed in the middle of one.</summary>
internal sealed class ExclusiveUse(NativeHandle handle, Type owner) : IDisposable, IAsyncDisposable
{
    private readonly Lock _gate = new();
    private Turn? _current;
    private bool _disposed;

    public Turn Take(CancellationToken token)
    {
        lock (_gate)
        {
            ObjectDisposedException.ThrowIf(_disposed, owner);
            return _current = _current is null
                ? new Turn(this, new Lease(handle), token)
                : throw new InvalidOperationException(
                    $"This {owner.Name} is in the middle of another call. Wait for that to end, or use a second one.");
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

    /// <summary>Refuses further turns and cancels the one in hand. The task ends with that turn.</summary>
    private Task Close()
    {
        lock (_gate)
        {
            _disposed = true;
            _current?.Cancel();
            return _current?.Ended ?? Task.CompletedTask;
        }
    }

    public sealed class Turn(ExclusiveUse use, Lease lease, CancellationToken token) : IDisposable
    {
        private readonly CancellationTokenSource _stop = CancellationTokenSource.CreateLinkedTokenSource(token);
        private readonly TaskCompletionSource _ended = new(TaskCreationOptions.RunContinuationsAsynchronously);

        /// <summary>Is cancelled with the caller's token, and when the owner is disposed.</summary>
        public CancellationToken Token => _stop.Token;

        public Task Ended => _ended.Task;

        public void Cancel() => _stop.Cancel();

        public void Dispose()
        {
            // First, since this may free the handle, which Close's task is to outlast.
            lease.Dispose();
            lock (use._gate)
            {
                use._current = null;
            }

            _stop.Dispose();
            _ended.SetResult();
        }
    }
}
