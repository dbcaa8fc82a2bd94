using System.Runtime.CompilerServices;

namespace Surefoot.Interop;

/// <summary>Keeps the library's blocking calls off the caller's thread, and off the thread pool.</summary>
internal static class Background
{
    /// <summary>Runs the work on a thread of its own. The task ends only once the work has.</summary>
    public static async Task<T> RunAsync<T>(Func<T> work) =>
        // The await makes a cancelled task of an OperationCanceledException, where StartNew's would be faulted.
        await Task.Factory.StartNew(
            work,
            CancellationToken.None,
            TaskCreationOptions.LongRunning | TaskCreationOptions.RunContinuationsAsynchronously,
            TaskScheduler.Default).ConfigureAwait(false);

    /// <summary>Yields all that a producer gives. However the loop is left, the producer has ended by then.</summary>
    public static async IAsyncEnumerable<T> StreamAsync<T>(
        Func<Handover<T>, CancellationToken, Task> produce, [EnumeratorCancellation] CancellationToken token)
    {
        using var handover = new Handover<T>();
        using var stop = CancellationTokenSource.CreateLinkedTokenSource(token);
        Task producer = ProduceAsync();
        try
        {
            await foreach (T item in handover.Items.ConfigureAwait(false))
            {
                // A loop whose items come at once would otherwise never wait, and so never let its UI thread go.
                await Task.CompletedTask.ConfigureAwait(ConfigureAwaitOptions.ForceYielding);
                yield return item;
                handover.AskForNext();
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
                await produce(handover, stop.Token).ConfigureAwait(false);
            }
            catch (OperationCanceledException) when (token.IsCancellationRequested)
            {
                throw new OperationCanceledException(token);
            }
            finally
            {
                handover.Complete();
            }
        }
    }
}
