using System.Runtime.ExceptionServices;
using System.Runtime.InteropServices;

namespace Surefoot.Interop;

/// <summary>
/// One piece of work that a thread does through the library. It turns a token into the library's cancel flag, hears the
/// callbacks, and turns statuses into exceptions.
/// </summary>
/// <remarks>
/// The library calls back on the thread of the call, so that thread's operation stands in for <c>user_data</c>, and no
/// pointer to a managed object outlives a call.
/// </remarks>
internal sealed unsafe class Operation : IDisposable
{
    [ThreadStatic]
    private static Operation? t_current;

    private readonly Operation? _outer = t_current;
    private readonly List<SurefootEvent> _events = [];
    private readonly CancelHandle _flag;
    private readonly CancellationTokenRegistration _registration;
    private ExceptionDispatchInfo? _failure;

    public Operation(CancellationToken token)
    {
        token.ThrowIfCancellationRequested();
        Token = token;
        Check(Native.sf_cancel_create(out _flag));
        _registration = token.Register(() => Native.sf_cancel_raise(_flag));
        t_current = this;
    }

    public static delegate* unmanaged<void*, ulong, ulong, void> ProgressCallback => &HearProgress;

    public static delegate* unmanaged<void*, sf_event*, void> EventCallback => &HearEvent;

    public static delegate* unmanaged<void*, sf_segment*, void> SegmentCallback => &HearSegment;

    public CancellationToken Token { get; }

    public nint CancelFlag => _flag.DangerousGetHandle();

    public Arena Arena { get; } = new();

    public IReadOnlyList<SurefootEvent> Events => _events.AsReadOnly();

    public IProgress<WorkProgress>? Progress { get; init; }

    /// <summary>The model that the work is done on, which hears the events too.</summary>
    public LoadedModel? Model { get; init; }

    public IProgress<SurefootEvent>? Listener { get; init; }

    public SegmentHandler? OnSegment { get; set; }

    /// <summary>For a call that takes no callbacks and no cancel flag.</summary>
    public static void CheckAlone(Status status)
    {
        if (status != Status.Ok)
        {
            throw ExceptionFor(status, []);
        }
    }

    /// <summary>Throws what a callback threw, or else what the status of this thread's last call stands for.</summary>
    public void Check(Status status)
    {
        _failure?.Throw();
        if (status != Status.Ok)
        {
            throw status == Status.Cancelled ? new OperationCanceledException(Token) : ExceptionFor(status, Events);
        }
    }

    /// <summary>The same for a call that makes a handle, which is freed if this throws.</summary>
    public T Check<T>(Status status, T made)
        where T : NativeHandle
    {
        if (_failure is not null || status != Status.Ok)
        {
            made.Dispose();
        }

        Check(status);
        return made;
    }

    /// <summary>The same for a call that hands over a string.</summary>
    public string Check(Status status, byte* made)
    {
        string text = Utf8.Take(made);
        Check(status);
        return text;
    }

    public void Dispose()
    {
        t_current = _outer;
        _registration.Dispose();
        _flag.Dispose();
        Arena.Dispose();
    }

    private static Exception ExceptionFor(Status status, IReadOnlyList<SurefootEvent> events)
    {
        string message = Utf8.Read(Native.sf_last_error());
        return status == Status.Argument
            ? new ArgumentException(message)
            : new SurefootException((SurefootError)status, message, events);
    }

    [UnmanagedCallersOnly]
    private static void HearProgress(void* userData, ulong done, ulong total) =>
        Guard(self => self.Progress?.Report(new WorkProgress((long)done, (long)total)));

    [UnmanagedCallersOnly]
    private static void HearEvent(void* userData, sf_event* native) => Guard(self =>
    {
        var heard = SurefootEvent.From(native);
        self._events.Add(heard);
        self.Model?.Hear(heard);
        self.Listener?.Report(heard);
    });

    [UnmanagedCallersOnly]
    private static void HearSegment(void* userData, sf_segment* segment) =>
        Guard(self => self.OnSegment?.Invoke(segment));

    // An exception that reached C would end the process.
    private static void Guard(Action<Operation> action)
    {
        if (t_current is not { } self)
        {
            return;
        }

        try
        {
            action(self);
        }
#pragma warning disable CA1031 // The next check throws it again.
        catch (Exception exception)
#pragma warning restore CA1031
        {
            self.Stop(exception);
        }
    }

    private void Stop(Exception cause)
    {
        _failure ??= ExceptionDispatchInfo.Capture(cause);
        Native.sf_cancel_raise(_flag);
    }

    public delegate void SegmentHandler(sf_segment* segment);
}
