using Surefoot;

namespace WritingAssistant;

/// <summary>All of the app but its console. A window could use it as it is.</summary>
internal sealed class Assistant(LanguageModel model) : IAsyncDisposable
{
    private readonly ChatSession _chat = model.CreateChat(new()
    {
        SystemPrompt = "You are a careful editor. Answer with the edited text alone.",
    });

    public static IReadOnlyDictionary<string, string> Edits { get; } = new Dictionary<string, string>
    {
        ["fix"] = "Correct the spelling and grammar of this text",
        ["shorten"] = "Make this text shorter",
        ["formal"] = "Rewrite this text in a formal tone",
    };

    public Reply? LastReply => _chat.LastReply;

    public string Whereabouts => $"{model.Name} runs on {model.Device}: {model.DeviceReason}";

    public IEnumerable<SurefootEvent> PassedOver =>
        model.LoadEvents.Where(each => each.Kind == SurefootEventKind.Rejected);

    public IAsyncEnumerable<ReplyChunk> EditAsync(string edit, string text, CancellationToken cancellationToken)
    {
        // Each text stands alone. The system prompt is not evaluated again.
        _chat.Clear();

        // A small model may ramble, and no edit needs more tokens than this.
        var options = new ReplyOptions { Temperature = 0.3f, Think = false, MaxTokens = text.Length + 100 };
        return _chat.StreamAsync($"{Edits[edit]}:\n\n{text}", options, cancellationToken);
    }

    public async ValueTask DisposeAsync()
    {
        await _chat.DisposeAsync();
        await model.DisposeAsync();
    }
}
