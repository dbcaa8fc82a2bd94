using System.Collections.ObjectModel;
using System.Diagnostics.CodeAnalysis;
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

    /// <summary>Is taken from the logit of each token that the reply already holds.</summary>
    public float PresencePenalty { get; init; }

    /// <summary>Is taken from a token's logit for each time that the reply already holds it.</summary>
    public float FrequencyPenalty { get; init; }

    /// <summary>What is added to these tokens' logits. <see cref="float.NegativeInfinity"/> bans one.</summary>
    public IReadOnlyDictionary<int, float> LogitBiases
    {
        get;
        init
        {
            ArgumentNullException.ThrowIfNull(value, nameof(LogitBiases));
            field = value.ToDictionary().AsReadOnly();
        }
    } = ReadOnlyDictionary<int, float>.Empty;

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

    /// <summary>Fills <see cref="Reply.Scores"/> and <see cref="ReplyChunk.Scores"/>.</summary>
    public bool LogProbabilities { get; init; }

    /// <summary>With <see cref="LogProbabilities"/>, how many of the likeliest tokens each lists, up to 20.</summary>
    public int Alternatives { get; init; }

    /// <summary>A JSON schema that the answer fits, if it ends with <see cref="FinishReason.Stop"/>.</summary>
    /// <remarks>A keyword that cannot be enforced is <see cref="SurefootError.Unsupported"/>, and is named.</remarks>
    [StringSyntax(StringSyntaxAttribute.Json)]
    public string? JsonSchema { get; init => field = Require.NoNul(value); }

    /// <summary>The functions that the model may ask to have called. Not for a completion.</summary>
    public IReadOnlyList<Tool> Tools { get; init => field = Require.Items(value); } = [];

    /// <summary>Whether the model may, must or must not call the <see cref="Tools"/>.</summary>
    public ToolChoice ToolChoice { get; init => field = Require.Defined(value); }

    /// <summary>The name of the one tool that the reply must call.</summary>
    public string? RequiredTool { get; init => field = Require.NoNul(value); }

    /// <summary>
    /// The most calls in one reply. Null allows as many as the model's template can show, or one of a
    /// <see cref="RequiredTool"/>.
    /// </summary>
    public int? MaxToolCalls { get; init => field = Require.Positive(value); }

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
        stop = operation.Arena.Add(StopSequences),
        stop_count = (nuint)StopSequences.Count,
        cancel = operation.CancelFlag,
        on_progress = Operation.ProgressCallback,
        presence_penalty = PresencePenalty,
        frequency_penalty = FrequencyPenalty,
        logit_biases = operation.Arena.AddArray(
            LogitBiases.Select(each => new sf_logit_bias { token = each.Key, bias = each.Value })),
        logit_bias_count = (nuint)LogitBiases.Count,
        log_probabilities = Native.Flag(LogProbabilities),
        alternatives = Alternatives,
        json_schema = operation.Arena.Add(JsonSchema),
        tools = operation.Arena.AddPointers(Tools.Select(tool => tool.ToNative(operation.Arena))),
        tool_count = (nuint)Tools.Count,
        required_tool = operation.Arena.Add(RequiredTool),
        tool_choice = ToolChoice,
        max_tool_calls = MaxToolCalls ?? 0,
    };
}
