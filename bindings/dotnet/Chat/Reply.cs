using Surefoot.Interop;

namespace Surefoot;

/// <summary>Why a reply ended. Later releases may add more.</summary>
public enum FinishReason
{
    /// <summary>The model stopped, or wrote one of the <see cref="ReplyOptions.StopSequences"/>.</summary>
    Stop,

    /// <summary>It reached <see cref="ReplyOptions.MaxTokens"/>, or filled the context.</summary>
    Length,

    /// <summary>It was cancelled, or its stream was left.</summary>
    Cancelled,

    /// <summary>It failed.</summary>
    Error,

    /// <summary>The model stopped after <see cref="Reply.ToolCalls"/>, and waits for their results.</summary>
    ToolCalls,
}

/// <summary>The next stretch of a reply, in whole characters. Any part may be empty, but never all.</summary>
public sealed class ReplyChunk
{
    /// <summary>What it adds to the answer. Empty while the model thinks.</summary>
    public string Text { get; init; } = "";

    /// <summary>What it adds to the thinking that a model such as Qwen3 does before it answers.</summary>
    public string Thinking { get; init; } = "";

    /// <summary>The calls that it completes. Each comes once, when it is whole.</summary>
    public IReadOnlyList<ToolCall> ToolCalls { get; init; } = [];

    /// <summary>With <see cref="ReplyOptions.LogProbabilities"/>, those of the tokens since the last chunk.</summary>
    public IReadOnlyList<TokenScore> Scores { get; init; } = [];

    /// <summary>The <see cref="Text"/>.</summary>
    public override string ToString() => Text;

    internal static unsafe ReplyChunk From(sf_chunk* native) => new()
    {
        Text = Utf8.Read(native->text, native->length),
        Thinking = Utf8.Read(native->thinking, native->thinking_length),
        ToolCalls = ToolCall.From(native->tool_calls, native->tool_call_count),
        Scores = TokenScore.From(native->scores, native->score_count),
    };
}

/// <summary>A reply that has ended.</summary>
public sealed class Reply
{
    /// <summary>The answer.</summary>
    public string Text { get; init; } = "";

    /// <summary>What the model thought first, if anything. Later turns see it only if it led to tool calls.</summary>
    public string Thinking { get; init; } = "";

    /// <summary>The calls that it asks for. Answer each with <see cref="ChatSession.AppendToolResult"/>.</summary>
    public IReadOnlyList<ToolCall> ToolCalls { get; init; } = [];

    /// <summary>Why it ended.</summary>
    public FinishReason FinishReason { get; init; }

    /// <summary>Where its last step ran, as in <see cref="LoadedModel.Device"/>.</summary>
    public string Device { get; init; } = "";

    /// <summary>What was decided on the way, such as a failover, or that old turns were dropped.</summary>
    public IReadOnlyList<SurefootEvent> Events { get; init; } = [];

    /// <summary>The whole prompt, with the earlier turns and the template's markup.</summary>
    public ReadOnlyMemory<int> PromptTokens { get; init; }

    /// <summary>How many of the prompt's tokens had been evaluated already.</summary>
    public int ReusedTokenCount { get; init; }

    /// <summary>What was generated, without the stop token.</summary>
    public ReadOnlyMemory<int> Tokens { get; init; }

    /// <summary>With <see cref="ReplyOptions.LogProbabilities"/>, one for each of the <see cref="Tokens"/>.</summary>
    public IReadOnlyList<TokenScore> Scores { get; init; } = [];

    /// <summary>How many guesses the model checked. See <see cref="ChatSessionOptions.Draft"/>.</summary>
    public int DraftedTokenCount { get; init; }

    /// <summary>How many of those guesses were right.</summary>
    public int AcceptedTokenCount { get; init; }

    /// <summary>The seed that it was sampled with.</summary>
    public long Seed { get; init; }

    /// <summary>The time spent on the prompt and the first token.</summary>
    public TimeSpan PromptTime { get; init; }

    /// <summary>The time spent on the other tokens.</summary>
    public TimeSpan GenerationTime { get; init; }

    /// <summary>The <see cref="Text"/>.</summary>
    public override string ToString() => Text;

    internal static unsafe Reply From(sf_reply* native, IReadOnlyList<SurefootEvent> events) => new()
    {
        Text = Utf8.Read(native->text, native->length),
        Thinking = Utf8.Read(native->thinking, native->thinking_length),
        ToolCalls = ToolCall.From(native->tool_calls, native->tool_call_count),
        FinishReason = Enum.Parse<FinishReason>(
            Utf8.Read(native->finish_reason).Replace("_", "", StringComparison.Ordinal), ignoreCase: true),
        Device = Utf8.Read(native->device),
        Events = events,
        PromptTokens = new ReadOnlySpan<int>(native->prompt_tokens, (int)native->prompt_token_count).ToArray(),
        ReusedTokenCount = (int)native->reused_token_count,
        Tokens = new ReadOnlySpan<int>(native->tokens, (int)native->token_count).ToArray(),
        Scores = TokenScore.From(native->scores, native->score_count),
        DraftedTokenCount = (int)native->drafted_token_count,
        AcceptedTokenCount = (int)native->accepted_token_count,
        Seed = native->seed,
        PromptTime = TimeSpan.FromSeconds(native->prompt_seconds),
        GenerationTime = TimeSpan.FromSeconds(native->generation_seconds),
    };
}
