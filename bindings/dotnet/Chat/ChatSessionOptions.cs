using Surefoot.Interop;

namespace Surefoot;

/// <summary>What holds for a whole conversation. None has to be set.</summary>
public sealed record ChatSessionOptions
{
    /// <summary>The instructions that open the conversation. They stay when old turns are dropped.</summary>
    public string? SystemPrompt { get; init => field = Require.NoNul(value); }

    /// <summary>A template in place of the model's own: Jinja source, or a name such as <c>chatml</c>.</summary>
    public string? ChatTemplate { get; init => field = Require.NoNul(value); }

    /// <summary>
    /// The most tokens to hold, past which the oldest turns are dropped. Null leaves it to
    /// <see cref="ModelOptions.ContextLength"/>.
    /// </summary>
    public int? ContextLength { get; init => field = Require.Positive(value); }

    /// <summary>
    /// Whether each pass over the weights also checks guesses at the next tokens, which does not change the
    /// distribution of replies. Null does so where it is known to pay, and always with a <see cref="DraftModel"/>.
    /// </summary>
    public bool? Draft { get; init; }

    /// <summary>A much smaller model with the same vocabulary, to make guesses. The chat keeps it loaded.</summary>
    public LanguageModel? DraftModel { get; init; }

    /// <summary>
    /// Never drops a turn. A conversation that outgrows the context is <see cref="SurefootError.ContextFull"/> instead,
    /// and a reply that fills it ends with <see cref="FinishReason.Length"/>.
    /// </summary>
    public bool KeepAllTurns { get; init; }

    /// <summary>
    /// Shares no pass over the weights and no KV cache with the model's other chats, so that not even the rounding of
    /// its logits depends on them.
    /// </summary>
    public bool Isolated { get; init; }
}
