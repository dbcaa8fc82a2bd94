using System.Text;

internal static class Scores
{
    public static async Task TheyAreTheLogSoftmaxOfTheLogits()
    {
        using var model = await Load("random");
        using var chat = model.CreateChat();
        var options = new ReplyOptions { MaxTokens = 1, IgnoreStopTokens = true, Seed = 1 };
        Equal((await chat.CompleteAsync([1, 50], options)).Scores.Count, 0);
        Reply reply = await chat.CompleteAsync([1, 50], options with { LogProbabilities = true, Alternatives = 3 });
        float[] logits = await chat.GetLogitsAsync([1, 50]);
        double total = Math.Log(logits.Sum(logit => Math.Exp(logit)));
        TokenScore score = reply.Scores.Single();
        Equal(score.Token, reply.Tokens.Span[0]);
        IEnumerable<int> likeliest = logits.Index().OrderByDescending(each => each.Item).Select(each => each.Index);
        True(score.Alternatives.Select(each => each.Token).SequenceEqual(likeliest.Take(3)));
        // A sum of floats may be rounded once for each of its terms.
        double tolerance = logits.Length * Math.Pow(2, -24);
        True(score.Alternatives.Append(score).All(
            each => Math.Abs(each.LogProbability - (logits[each.Token] - total)) < tolerance));
    }

    public static async Task AChunkHasThoseOfAllItsTokens()
    {
        using var model = await Load();
        using var chat = model.CreateChat();
        await foreach (ReplyChunk chunk in chat.StreamAsync("x", new() { LogProbabilities = true }))
        {
            Equal(Encoding.UTF8.GetString([.. chunk.Scores.SelectMany(score => score.Bytes.ToArray())]), chunk.Text);
        }

        Equal(string.Concat(chat.LastReply!.Scores), "Hi \uFFFD\uFFFD\uFFFD\uFFFD!");
    }
}
