using System.Threading.Channels;

namespace Surefoot.Interop;

/// <summary>Passes items from the thread that computes them to a loop, and keeps it from running ahead.</summary>
internal sealed class Handover<T> : IDisposable
{
    private readonly Channel<T> _items = Channel.CreateUnbounded<T>();
    private readonly SemaphoreSlim _asked = new(0);

    public IAsyncEnumerable<T> Items => _items.Reader.ReadAllAsync();

    /// <summary>Returns once the loop asks for the next item, or with false once the token is cancelled.</summary>
    public bool Give(T item, CancellationToken token)
    {
        _items.Writer.TryWrite(item);
        try
        {
            _asked.Wait(token);
            return !token.IsCancellationRequested;
        }
        catch (OperationCanceledException)
        {
            return false;
        }
    }

    public void AskForNext() => _asked.Release();

    public void Complete() => _items.Writer.Complete();

    public void Dispose() => _asked.Dispose();
}
