using System.Runtime.InteropServices;

namespace Surefoot.Interop;

/// <summary>The library lets its handles be freed in any order, so finalizers need none.</summary>
internal abstract class NativeHandle() : SafeHandle(0, ownsHandle: true)
{
    public sealed override bool IsInvalid => handle == 0;

    protected abstract void Free();

    protected sealed override bool ReleaseHandle()
    {
        Free();
        return true;
    }
}

internal sealed class CancelHandle : NativeHandle
{
    protected override void Free() => Native.sf_cancel_free(handle);
}

internal sealed class ModelHandle : NativeHandle
{
    protected override void Free() => Native.sf_model_free(handle);
}

internal sealed class TokenizerHandle : NativeHandle
{
    protected override void Free() => Native.sf_tokenizer_free(handle);
}

internal sealed class SessionHandle : NativeHandle
{
    protected override void Free() => Native.sf_session_free(handle);
}

internal sealed class TranscriberHandle : NativeHandle
{
    protected override void Free() => Native.sf_transcriber_free(handle);
}

/// <summary>
/// Keeps a handle, and so the results that it owns, from being freed. If the handle is disposed meanwhile, the last
/// lease frees it.
/// </summary>
internal readonly struct Lease : IDisposable
{
    private readonly NativeHandle _handle;

    public Lease(NativeHandle handle)
    {
        bool added = false;
        handle.DangerousAddRef(ref added);
        _handle = handle;
    }

    public nint Pointer => _handle.DangerousGetHandle();

    public void Dispose() => _handle.DangerousRelease();
}
