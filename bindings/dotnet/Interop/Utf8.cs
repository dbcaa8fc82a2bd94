using System.Runtime.InteropServices;
using System.Text;

namespace Surefoot.Interop;

/// <summary>Reads the library's strings.</summary>
internal static unsafe class Utf8
{
    public static string Read(byte* text) => Marshal.PtrToStringUTF8((nint)text) ?? "";

    public static string Read(byte* text, nuint length) => Encoding.UTF8.GetString(text, checked((int)length));

    /// <summary>Reads a string that is the caller's to free, and frees it.</summary>
    public static string Take(byte* text)
    {
        try
        {
            return Read(text);
        }
        finally
        {
            Native.sf_free(text);
        }
    }
}

/// <summary>The strings that an options struct points to. They last until this is disposed.</summary>
internal sealed unsafe class Utf8Arena : IDisposable
{
    private readonly List<nint> _blocks = [];

    public byte* Add(string? text) => (byte*)Keep(Marshal.StringToCoTaskMemUTF8(text));

    public byte** Add(IReadOnlyList<string> texts)
    {
        byte** pointers = (byte**)Keep(Marshal.AllocCoTaskMem(checked(texts.Count * sizeof(byte*))));
        for (int i = 0; i < texts.Count; i++)
        {
            pointers[i] = Add(texts[i]);
        }

        return pointers;
    }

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
