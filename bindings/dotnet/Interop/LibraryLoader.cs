using System.Diagnostics.CodeAnalysis;
using System.Runtime.InteropServices;

namespace Surefoot.Interop;

/// <summary>
/// Finds the native library, which in turn finds its modules and its worker beside itself. Neither the working folder
/// nor PATH is searched.
/// </summary>
internal static class LibraryLoader
{
    private static readonly Lazy<nint> s_handle = new(Load);

    public static nint Handle => s_handle.Value;

    public static string FileName => OperatingSystem.IsWindows() ? "surefoot.dll" : "libsurefoot.so.1";

    private static string Platform
    {
        get
        {
            string? system = OperatingSystem.IsWindows() ? "win" : OperatingSystem.IsLinux() ? "linux" : null;
            return (system, RuntimeInformation.ProcessArchitecture) switch
            {
                (not null, Architecture.X64) => $"{system}-x64",
                (not null, Architecture.Arm64) => $"{system}-arm64",
                _ => throw new PlatformNotSupportedException(
                    "Surefoot runs on Windows and Linux, in x64 and Arm64 processes. " +
                    $"This one is {RuntimeInformation.RuntimeIdentifier}."),
            };
        }
    }

    private static nint Load()
    {
        string[] folders = [.. Folders().Select(Path.TrimEndingDirectorySeparator).Distinct()];
        if (Array.Find(folders, each => File.Exists(Path.Join(each, FileName))) is not { } folder)
        {
            // A plug-in's load context may know another place.
            return NativeLibrary.TryLoad(
                FileName, typeof(LibraryLoader).Assembly, DllImportSearchPath.AssemblyDirectory, out nint found)
                ? found
                : throw new DllNotFoundException(
                    $"Surefoot's {FileName} for {Platform} is in none of these folders: " +
                    $"{string.Join(", ", folders)}. Ship all the files that `dotnet publish` writes.");
        }

        return NativeLibrary.Load(Path.Join(folder, FileName));
    }

    [UnconditionalSuppressMessage("SingleFile", "IL3000", Justification = "An empty location is passed over.")]
    private static IEnumerable<string> Folders()
    {
        // This assembly's own folder is first, as a plug-in's host may have another version. A single file has none.
        if (Path.GetDirectoryName(typeof(LibraryLoader).Assembly.Location) is { Length: > 0 } own)
        {
            yield return Path.Join(own, "runtimes", Platform, "native");
            yield return own;
        }

        // The host lists here where a single file was unpacked, and the packages of an app that copies none.
        string listed = AppContext.GetData("NATIVE_DLL_SEARCH_DIRECTORIES") as string ?? "";
        foreach (string folder in listed.Split(Path.PathSeparator, StringSplitOptions.RemoveEmptyEntries))
        {
            yield return folder;
        }

        yield return Path.Join(AppContext.BaseDirectory, "runtimes", Platform, "native");
        yield return AppContext.BaseDirectory;
    }
}
