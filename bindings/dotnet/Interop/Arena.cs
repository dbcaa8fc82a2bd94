using System.Runtime.InteropServices;

namespace Surefoot.Interop;

/// <summary>The strings and arrays that an options struct points to. They last until this is disposed.</summary>
internal sealed unsafe class Arena : IDisposable
{
    private readonly List<nint> _blocks = [];

    public byte* Add(string? text) => (byte*)Keep(Marshal.StringToCoTaskMemUTF8(text));

    public byte** Add(IReadOnlyList<string> texts) => (byte**)AddArray(texts.Select(text => (nint)Add(text)));

    public T* AddArray<T>(IEnumerable<T> items)
        where T : unmanaged
    {
        T[] all = [.. items];
        var copy = (T*)Keep(Marshal.AllocCoTaskMem(checked(all.Length * sizeof(T))));
        all.CopyTo(new Span<T>(copy, all.Length));
        return copy;
    }

    /// <summary>Structs that may grow go to the library as an array of pointers.</summary>
    public T** AddPointers<T>(IEnumerable<T> items)
        where T : unmanaged => (T**)AddArray(items.Select(item => (nint)AddArray([item])));

    public void Dispose()
    {
        _blocks.ForEach(Marshal.FreeCoTaskMem);
        _blocks.Clear();
    }

    private nint Keep(nint block)
    {
        _blocks.Add(block);
        return block;
    }
}
