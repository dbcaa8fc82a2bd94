using System.Runtime.CompilerServices;
using System.Threading.Channels;

namespace Surefoot.Interop;

/// <summary>Keeps the library's blocking calls off the caller's thread, and off the thread pool.</summary>
internal static class Background
{
    // Enough that the model does not wait for a frame to be drawn, and few enough that little is computed for a loop
    // that has left.
    private const int Lookahead = 16;

    /// <summary>Runs the work on a thread of its own. The task ends only once the work has.</summary>
    public static async Task<T> RunAsync<T>(Func<T> work) =>
        // The await makes a cancelled task of an OperationCanceledException, where StartNew's would be faulted.
        await Task.Factory.StartNew(
            work,
            CancellationToken.None,
            TaskCreationOptions.LongRunning | TaskCreationOptions.RunContinuationsAsynchronously,
            TaskScheduler.Default).ConfigureAwait(false);

    /// <summary>Yields what a producer writes. However the loop is left, the producer has ended by then.</summary>
    public static async IAsyncEnumerable<T> StreamAsync<T>(
        Func<ChannelWriter<T>, CancellationToken, Task> produce, [EnumeratorCancellation] CancellationToken token)
    {
        var channel = Channel.CreateBounded<T>(Lookahead);
        using var stop = CancellationTokenSource.CreateLinkedTokenSource(token);
        Task producer = ProduceAsync();
        try
        {
            await foreach (T item in channel.Reader.ReadAllAsync(CancellationToken.None).ConfigureAwait(false))
            {
                // A loop that is slower than the model would otherwise never wait, and so never let its UI thread go.
                await Task.CompletedTask.ConfigureAwait(ConfigureAwaitOptions.ForceYielding);
                token.ThrowIfCancellationRequested();
                yield return item;
            }

            await producer.ConfigureAwait(false);
        }
        finally
        {
            await stop.CancelAsync().ConfigureAwait(false);
            await producer.ConfigureAwait(ConfigureAwaitOptions.SuppressThrowing);
        }

        async Task ProduceAsync()
        {
            try
            {
                await produce(channel.Writer, stop.Token).ConfigureAwait(false);
            }
            catch (OperationCanceledException) when (token.IsCancellationRequested)
            {
                throw new OperationCanceledException(token);
            }
            finally
            {
                channel.Writer.Complete();
            }
        }
    }
}
