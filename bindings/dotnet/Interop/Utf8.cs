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
