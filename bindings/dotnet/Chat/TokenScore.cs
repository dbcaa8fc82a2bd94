using System.Text;
using Surefoot.Interop;

namespace Surefoot;

/// <summary>How likely the model found a token, before any penalty, bias, temperature or schema.</summary>
public sealed class TokenScore
{
    /// <summary>The token's id.</summary>
    public int Token { get; init; }

    /// <summary>The natural logarithm of its probability.</summary>
    public float LogProbability { get; init; }

    /// <summary>Its UTF-8, which need not be whole characters.</summary>
    public ReadOnlyMemory<byte> Bytes { get; init; }

    /// <summary>The <see cref="Bytes"/>, with U+FFFD for a part of a character.</summary>
    public string Text => Encoding.UTF8.GetString(Bytes.Span);

    /// <summary>The likeliest tokens in its place, in falling order. They have none of their own.</summary>
    public IReadOnlyList<TokenScore> Alternatives { get; init; } = [];

    /// <summary>The <see cref="Text"/>.</summary>
    public override string ToString() => Text;

    internal static unsafe TokenScore[] From(sf_score** native, nuint count)
    {
        TokenScore[] scores = count == 0 ? [] : new TokenScore[count];
        for (int i = 0; i < scores.Length; i++)
        {
            sf_score* score = native[i];
            scores[i] = new()
            {
                Token = score->token,
                LogProbability = score->log_probability,
                Bytes = new ReadOnlySpan<byte>(score->bytes, (int)score->length).ToArray(),
                Alternatives = From(score->alternatives, score->alternative_count),
            };
        }

        return scores;
    }
}
