using System.Text;
using Surefoot.Interop;

namespace Surefoot;

/// <summary>How <see cref="Tokenizer.Encode"/> treats special tokens.</summary>
[Flags]
public enum TokenizeOptions
{
    /// <summary>The text is only text.</summary>
    None = 0,

    /// <summary>Starts with the BOS token, if the model starts its texts with one.</summary>
    AddBos = 1,

    /// <summary>Lets the text spell special tokens. Never set this for a user's text.</summary>
    ParseSpecial = 2,
}

/// <summary>Turns text into a model's tokens and back. Any number of threads may use it at once.</summary>
public sealed unsafe class Tokenizer : IDisposable
{
    private readonly TokenizerHandle _handle;

    internal Tokenizer(TokenizerHandle handle) => _handle = handle;

    /// <summary>Loads only a model's tokenizer. A loaded model has <see cref="LoadedModel.CreateTokenizer"/>.</summary>
    /// <param name="path">The model's file or folder. A GGUF file with a vocabulary and no tensors will do.</param>
    /// <param name="cancellationToken">Stops the call, unless it has begun to read.</param>
    /// <exception cref="SurefootException">The files are missing, damaged or not supported.</exception>
    public static Task<Tokenizer> LoadAsync(string path, CancellationToken cancellationToken = default)
    {
        path = Require.FullPath(path);
        return Background.RunAsync(() =>
        {
            using var operation = new Operation(cancellationToken);
            return new Tokenizer(operation.Check(Native.sf_tokenizer_load(path, out TokenizerHandle made), made));
        });
    }

    /// <summary>The tokens of a text, computed on the caller's thread.</summary>
    /// <param name="text">Half of a surrogate pair counts as U+FFFD.</param>
    /// <param name="options">How special tokens are treated.</param>
    public int[] Encode(ReadOnlySpan<char> text, TokenizeOptions options = TokenizeOptions.None)
    {
        ObjectDisposedException.ThrowIf(_handle.IsClosed, this);
        byte[] bytes = new byte[Encoding.UTF8.GetByteCount(text)];
        Encoding.UTF8.GetBytes(text, bytes);
        Operation.CheckAlone(
            Native.sf_tokenize(_handle, bytes, (nuint)bytes.Length, options, out int* tokens, out nuint count));
        try
        {
            return new ReadOnlySpan<int>(tokens, checked((int)count)).ToArray();
        }
        finally
        {
            Native.sf_free(tokens);
        }
    }

    /// <summary>The text of some tokens, with special ones spelled out.</summary>
    /// <param name="tokens">The tokens.</param>
    /// <exception cref="ArgumentException">One is not in the vocabulary.</exception>
    public string Decode(ReadOnlySpan<int> tokens)
    {
        ObjectDisposedException.ThrowIf(_handle.IsClosed, this);
        Operation.CheckAlone(
            Native.sf_detokenize(_handle, tokens, (nuint)tokens.Length, out byte* text, out nuint length));
        try
        {
            return Utf8.Read(text, length);
        }
        finally
        {
            Native.sf_free(text);
        }
    }

    /// <summary>Frees the vocabulary, unless a model still needs it.</summary>
    public void Dispose() => _handle.Dispose();
}
