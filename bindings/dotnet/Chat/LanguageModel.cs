using Surefoot.Interop;

namespace Surefoot;

/// <summary>A language model, which any number of chats share.</summary>
/// <remarks>Chats that reply at the same time share each pass over the weights.</remarks>
/// <example>
/// <code>
/// using var model = await LanguageModel.LoadAsync("model.gguf");
/// using var chat = model.CreateChat();
/// await foreach (var chunk in chat.StreamAsync("Why is the sky blue?"))
///     Console.Write(chunk);
/// </code>
/// </example>
public sealed class LanguageModel : LoadedModel
{
    private unsafe LanguageModel(Loaded loaded)
        : base(loaded)
    {
        sf_model_info* info = InfoOf(Handle);
        TrainedContextLength = (int)info->context_length;
        LogitCount = (int)info->logit_count;
    }

    /// <summary>How many tokens of context it was trained for.</summary>
    public int TrainedContextLength { get; }

    /// <summary>The length of a row of logits.</summary>
    public int LogitCount { get; }

    /// <summary>Loads a model onto the fastest device that gives right answers for it.</summary>
    /// <param name="path">A GGUF file, a Hugging Face folder or an ONNX Runtime GenAI folder.</param>
    /// <param name="options">Where and how to load it, and who is told of the progress and the decisions.</param>
    /// <param name="cancellationToken">Stops the loading.</param>
    /// <exception cref="SurefootException">
    /// The files are missing, damaged or not supported, or no allowed device can run the model.
    /// </exception>
    public static Task<LanguageModel> LoadAsync(
        string path, ModelOptions? options = null, CancellationToken cancellationToken = default) =>
        LoadAsync(path, options, transcribes: false, loaded => new LanguageModel(loaded), cancellationToken);

    /// <summary>Begins a conversation. It takes memory only as it grows, and may outlive this object.</summary>
    /// <param name="options">Its system prompt, its length and the like.</param>
    /// <exception cref="SurefootException">The chat template is malformed.</exception>
    public unsafe ChatSession CreateChat(ChatSessionOptions? options = null)
    {
        options ??= new();
        using Lease lease = Borrow();
        using Lease? draft = options.DraftModel?.Borrow();
        using var operation = new Operation(CancellationToken.None) { Model = this };
        var native = new sf_session_options
        {
            system_prompt = operation.Arena.Add(options.SystemPrompt),
            chat_template = operation.Arena.Add(options.ChatTemplate),
            context_length = (nuint)(options.ContextLength ?? 0),
            on_event = Operation.EventCallback,
            draft = Native.Flag(options.Draft),
            draft_model = draft?.Pointer ?? 0,
            keep_all_turns = Native.Flag(options.KeepAllTurns),
            isolated = Native.Flag(options.Isolated),
        };
        return new ChatSession(this, operation.Check(Native.sf_session_create(Handle, native, out var made), made));
    }
}
