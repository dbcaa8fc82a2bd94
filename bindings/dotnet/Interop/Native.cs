using System.Runtime.CompilerServices;
using System.Runtime.InteropServices;

[assembly: DisableRuntimeMarshalling]
[assembly: DefaultDllImportSearchPaths(DllImportSearchPath.System32)]

namespace Surefoot.Interop;

/// <summary>The functions of surefoot.h and speech.h, which say what each one does.</summary>
internal static unsafe partial class Native
{
    /// <summary>SF_DEFAULT.</summary>
    public const int Default = -1;

    private const string Library = "surefoot";

    static Native() => NativeLibrary.SetDllImportResolver(
        typeof(Native).Assembly, (name, _, _) => name == Library ? LibraryLoader.Handle : 0);

    public static int Flag(bool? value) => value switch { null => Default, false => 0, true => 1 };

    [LibraryImport(Library)]
    public static partial byte* sf_last_error();

    [LibraryImport(Library)]
    public static partial void sf_free(void* memory);

    [LibraryImport(Library)]
    public static partial Status sf_cancel_create(out CancelHandle cancel);

    [LibraryImport(Library)]
    public static partial void sf_cancel_raise(CancelHandle cancel);

    [LibraryImport(Library)]
    public static partial void sf_cancel_free(nint cancel);

    [LibraryImport(Library, StringMarshalling = StringMarshalling.Utf8)]
    public static partial Status sf_model_load(string path, in sf_model_options options, out ModelHandle model);

    [LibraryImport(Library)]
    public static partial Status sf_model_get_info(ModelHandle model, out sf_model_info* info);

    [LibraryImport(Library)]
    public static partial Status sf_model_get_profile(ModelHandle model, out byte* json);

    [LibraryImport(Library)]
    public static partial Status sf_model_get_timeline(ModelHandle model, out byte* json);

    [LibraryImport(Library)]
    public static partial void sf_model_free(nint model);

    [LibraryImport(Library, StringMarshalling = StringMarshalling.Utf8)]
    public static partial Status sf_inspect(string path, out byte* json);

    [LibraryImport(Library, StringMarshalling = StringMarshalling.Utf8)]
    public static partial Status sf_devices(string? path, in sf_model_options options, out byte* json);

    [LibraryImport(Library, StringMarshalling = StringMarshalling.Utf8)]
    public static partial Status sf_plan(string path, in sf_model_options options, out byte* json);

    [LibraryImport(Library)]
    public static partial Status sf_has_gpu(in sf_model_options options, out int hasGpu);

    [LibraryImport(Library)]
    public static partial Status sf_forget_devices(in sf_model_options options);

    [LibraryImport(Library, StringMarshalling = StringMarshalling.Utf8)]
    public static partial Status sf_tokenizer_load(string path, out TokenizerHandle tokenizer);

    [LibraryImport(Library)]
    public static partial Status sf_model_get_tokenizer(ModelHandle model, out TokenizerHandle tokenizer);

    [LibraryImport(Library)]
    public static partial Status sf_tokenize(
        TokenizerHandle tokenizer, ReadOnlySpan<byte> text, nuint length, TokenizeOptions flags,
        out int* tokens, out nuint count);

    [LibraryImport(Library)]
    public static partial Status sf_detokenize(
        TokenizerHandle tokenizer, ReadOnlySpan<int> tokens, nuint count, out byte* text, out nuint length);

    [LibraryImport(Library)]
    public static partial void sf_tokenizer_free(nint tokenizer);

    [LibraryImport(Library)]
    public static partial Status sf_session_create(
        ModelHandle model, in sf_session_options options, out SessionHandle session);

    [LibraryImport(Library)]
    public static partial Status sf_session_append(SessionHandle session, in sf_message message);

    [LibraryImport(Library, StringMarshalling = StringMarshalling.Utf8)]
    public static partial Status sf_session_send(SessionHandle session, string? text, in sf_reply_options options);

    [LibraryImport(Library)]
    public static partial Status sf_session_complete(
        SessionHandle session, ReadOnlySpan<int> tokens, nuint count, in sf_reply_options options);

    [LibraryImport(Library)]
    public static partial Status sf_session_next(SessionHandle session, out sf_chunk* chunk);

    [LibraryImport(Library)]
    public static partial Status sf_session_stop(SessionHandle session);

    [LibraryImport(Library)]
    public static partial Status sf_session_get_reply(SessionHandle session, out sf_reply* reply);

    [LibraryImport(Library)]
    public static partial Status sf_session_evaluate(
        SessionHandle session, ReadOnlySpan<int> tokens, nuint count, in sf_reply_options options,
        Span<float> logits, nuint floats);

    [LibraryImport(Library)]
    public static partial Status sf_session_clear(SessionHandle session);

    [LibraryImport(Library)]
    public static partial void sf_session_free(nint session);

    [LibraryImport(Library)]
    public static partial Status sf_transcriber_create(
        ModelHandle model, in sf_transcriber_options options, out TranscriberHandle transcriber);

    [LibraryImport(Library)]
    public static partial Status sf_transcriber_push(TranscriberHandle transcriber, in sf_audio audio);

    [LibraryImport(Library, StringMarshalling = StringMarshalling.Utf8)]
    public static partial Status sf_transcriber_push_file(TranscriberHandle transcriber, string path);

    [LibraryImport(Library)]
    public static partial Status sf_transcriber_flush(TranscriberHandle transcriber);

    [LibraryImport(Library)]
    public static partial Status sf_transcriber_get_info(TranscriberHandle transcriber, out sf_transcriber_info* info);

    [LibraryImport(Library)]
    public static partial void sf_transcriber_free(nint transcriber);
}
