using Surefoot.Interop;

namespace Surefoot;

/// <summary>How one reply is made.</summary>
/// <remarks>A sampling option that is null takes what the model's files recommend, or else its default.</remarks>
public sealed record ReplyOptions
{
    /// <summary>The most tokens to generate. Null goes on until the model stops or the context is full.</summary>
    public int? MaxTokens { get; init => field = Require.NotNegative(value); }

    /// <summary>How freely to sample. 0 always takes the likeliest token, and the default is 0.7.</summary>
    public float? Temperature { get; init => field = Require.NotNegative(value); }

    /// <summary>Samples from only so many of the likeliest tokens. 0 is off, and the default is 40.</summary>
    public int? TopK { get; init => field = Require.NotNegative(value); }

    /// <summary>Samples from the likeliest tokens that add up to this. 1 is off, and the default is 0.95.</summary>
    public float? TopP { get; init => field = Require.NotNegative(value); }

    /// <summary>Drops tokens under this share of the likeliest's chance. 0 is off, and the default is 0.05.</summary>
    public float? MinP { get; init => field = Require.NotNegative(value); }

    /// <summary>How much less likely recent tokens are made. 1 is off, and is the default.</summary>
    public float? RepetitionPenalty { get; init => field = Require.NotNegative(value); }

    /// <summary>How many of the latest tokens the penalty counts. 0 is all, and the default is 64.</summary>
    public int? RepetitionWindow { get; init => field = Require.NotNegative(value); }

    /// <summary>Makes the sampling repeatable. Null takes a new seed, which <see cref="Reply.Seed"/> gives.</summary>
    public long? Seed { get; init => field = Require.NotNegative(value); }

    /// <summary>The reply ends before the first of these in its answer.</summary>
    public IReadOnlyList<string> StopSequences
    {
        get;
        init
        {
            ArgumentNullException.ThrowIfNull(value, nameof(StopSequences));
            field = [.. value.Select(text => Require.Text(text, nameof(StopSequences)))];
        }
    } = [];

    /// <summary>Goes on past the model's own stop tokens.</summary>
    public bool IgnoreStopTokens { get; init; }

    /// <summary>Whether a model that can think before it answers does so. Null leaves it to the model.</summary>
    public bool? Think { get; init; }

    /// <summary>Is told of the prompt's tokens that have been evaluated.</summary>
    public IProgress<WorkProgress>? Progress { get; init; }

    /// <summary>Is told of the decisions taken during this reply, as <see cref="ModelOptions.Events"/> is.</summary>
    public IProgress<SurefootEvent>? Events { get; init; }

    internal unsafe sf_reply_options ToNative(Operation operation) => new()
    {
        max_tokens = MaxTokens ?? Native.Default,
        top_k = TopK ?? Native.Default,
        temperature = Temperature ?? Native.Default,
        top_p = TopP ?? Native.Default,
        min_p = MinP ?? Native.Default,
        repetition_penalty = RepetitionPenalty ?? Native.Default,
        repetition_window = RepetitionWindow ?? Native.Default,
        ignore_stop_tokens = Native.Flag(IgnoreStopTokens),
        think = Native.Flag(Think),
        seed = Seed ?? Native.Default,
        stop = operation.Strings.Add(StopSequences),
        stop_count = (nuint)StopSequences.Count,
        cancel = operation.CancelFlag,
        on_progress = Operation.ProgressCallback,
    };
}
