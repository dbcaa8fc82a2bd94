internal static class Chats
{
    public static async Task AReplyStreamsInWholeCharacters()
    {
        using var model = await Load();
        using var chat = model.CreateChat();
        Equal(string.Join('|', await chat.StreamAsync("x").ToListAsync()), "H|i| |🎄|!");
        Reply reply = chat.LastReply!;
        Equal((reply.Text, reply.FinishReason, reply.Device), (Greeting, FinishReason.Stop, model.Device));
        Equal(reply.Tokens.Length, 8);
        True(reply.PromptTime > TimeSpan.Zero && reply.GenerationTime > TimeSpan.Zero);
    }

    public static async Task EarlierTurnsAreKeptAndNotEvaluatedAgain()
    {
        using var model = await Load();
        using var chat = model.CreateChat(new() { SystemPrompt = "é" });
        Reply first = await chat.SendAsync("你好");
        Reply second = await chat.SendAsync("b");
        Equal(PromptOf(second), $"system=é;user=你好;assistant={Greeting};user=b;assistant=");
        Equal(second.ReusedTokenCount, first.PromptTokens.Length + first.Tokens.Length);
    }

    public static async Task ASavedConversationIsRestored()
    {
        using var model = await Load();
        using var chat = model.CreateChat();
        await chat.SendAsync("forgotten");
        chat.Clear();
        chat.Append(MessageRole.System, "s");
        chat.Append(MessageRole.User, "a");
        chat.Append(MessageRole.Assistant, "b");
        chat.Append(MessageRole.User, "c");
        Equal(PromptOf(await chat.ReplyAsync()), "system=s;user=a;assistant=b;user=c;assistant=");
        Equal(await Joined(chat.StreamReplyAsync()), Greeting);
    }

    public static async Task AStreamSendsNothingUntilItIsEnumerated()
    {
        using var model = await Load();
        const string Template = "{% for m in messages %}<{{ m.content }}>{% endfor %}";
        using var chat = model.CreateChat(new() { ChatTemplate = Template });
        _ = chat.StreamAsync("never");
        Equal(PromptOf(await chat.SendAsync("a")), "<a>");
    }

    public static async Task ACompletionHasNoTemplate()
    {
        using var model = await Load();
        using var chat = model.CreateChat();
        using var tokenizer = model.CreateTokenizer();
        int[] tokens = tokenizer.Encode("Hi", TokenizeOptions.AddBos);
        Equal((await chat.CompleteAsync(tokens)).Text, " 🎄!");
        Equal(await Joined(chat.StreamCompletionAsync(tokens)), " 🎄!");
        Equal(PromptOf(chat.LastReply), "Hi");
    }

    public static async Task ThinkingIsKeptApartFromTheAnswer()
    {
        using var model = await Load("thinker");
        using var chat = model.CreateChat();
        List<ReplyChunk> chunks = await chat.StreamAsync("x").ToListAsync();
        Equal((string.Concat(chunks.Select(chunk => chunk.Thinking)), string.Concat(chunks)), ("Hm", "OK"));
        Equal((chat.LastReply!.Thinking, chat.LastReply.Text), ("Hm", "OK"));
        True(PromptOf(await chat.SendAsync("x", new() { Think = false })).EndsWith("think=False"));
    }

    public static async Task AReplyEndsWhereItsOptionsSay()
    {
        using var model = await Load();
        using var chat = model.CreateChat();
        Reply cut = await chat.SendAsync("x", new() { MaxTokens = 2 });
        Equal((cut.Text, cut.FinishReason), ("Hi", FinishReason.Length));
        Equal((await chat.SendAsync("x", new() { StopSequences = ["no", "🎄"] })).Text, "Hi ");
        Equal((await chat.SendAsync("x", new() { IgnoreStopTokens = true, MaxTokens = 11 })).Text, Greeting + "Hi");
    }

    public static async Task EachSamplingOptionReachesTheSampler()
    {
        using var model = await Load("random");
        using var chat = model.CreateChat();
        var free = new ReplyOptions { MaxTokens = 40, IgnoreStopTokens = true, Temperature = 1.5f, Seed = 7 };
        string greedy = await Tokens(free with { Temperature = 0 });
        string sampled = await Tokens(free);
        True(sampled != greedy && sampled == await Tokens(free) && chat.LastReply!.Seed == 7);
        True(sampled != await Tokens(free with { Seed = 8 }));
        Equal(await Tokens(free with { TopK = 1 }), greedy);
        Equal(await Tokens(free with { TopP = 0.001f }), greedy);
        Equal(await Tokens(free with { MinP = 1 }), greedy);
        string penalised = await Tokens(free with { Temperature = 0, RepetitionPenalty = 9 });
        True(penalised != greedy);
        True(penalised != await Tokens(free with { Temperature = 0, RepetitionPenalty = 9, RepetitionWindow = 1 }));

        async Task<string> Tokens(ReplyOptions options) =>
            string.Join(' ', (await chat.CompleteAsync([1, 50], options)).Tokens.ToArray());
    }

    public static async Task PenaltiesAndBiasesReachTheSampler()
    {
        using var model = await Load();
        using var chat = model.CreateChat();
        Dictionary<int, float> biases = new() { [3 + 'y'] = 1000, [3 + 'z'] = 1001.5f };
        var biased = new ReplyOptions { MaxTokens = 4, Temperature = 0, LogitBiases = biases };
        biases.Clear();
        Equal((await chat.SendAsync("x", biased)).Text, "zzzz");
        Equal((await chat.SendAsync("x", biased with { FrequencyPenalty = 1 })).Text, "zzyz");
        Equal((await chat.SendAsync("x", biased with { PresencePenalty = 2 })).Text, "zyzz");
        biases[260] = float.NegativeInfinity;
        await Throws<ArgumentException>(() => chat.SendAsync("x", biased with { LogitBiases = biases }), "260");
    }

    public static async Task AllTurnsCanBeKept()
    {
        using var model = await Load();
        using var chat = model.CreateChat(new() { ContextLength = 64, KeepAllTurns = true });
        await chat.SendAsync(new string('a', 20));
        var failure = await Throws<SurefootException>(() => chat.SendAsync(new string('b', 20)));
        Equal(failure.Error, SurefootError.ContextFull);
    }

    public static async Task OnlyAnIsolatedChatTakesNothingFromAnother()
    {
        using var model = await Load();
        using ChatSession first = model.CreateChat(), second = model.CreateChat();
        using var isolated = model.CreateChat(new() { Isolated = true });
        string message = new('a', 200);
        await first.SendAsync(message);
        True((await second.SendAsync(message)).ReusedTokenCount > 0);
        Equal((await isolated.SendAsync(message)).ReusedTokenCount, 0);
    }

    public static async Task AChatKeepsItsDraftModel()
    {
        using var model = await Load("endless");
        var draft = await Load("endless");
        using var chat = model.CreateChat(new() { DraftModel = draft });
        await ThrowsAtOnce<ArgumentException>(() => model.CreateChat(new() { DraftModel = draft, Draft = false }));
        draft.Dispose();
        Reply reply = await chat.SendAsync("x", new() { MaxTokens = 30 });
        Equal(reply.Text, string.Concat(Enumerable.Repeat("abc", 10)));
        True(reply.AcceptedTokenCount > 0 && reply.DraftedTokenCount >= reply.AcceptedTokenCount);
    }

    public static async Task DroppedTurnsAreToldToEveryListener()
    {
        Watcher<SurefootEvent> ofModel = new(), ofReply = new();
        using var model = await LanguageModel.LoadAsync("model.gguf", Cpu with { Events = ofModel });
        using var chat = model.CreateChat(new() { ContextLength = 64 });
        await chat.SendAsync(new string('a', 20));
        Reply reply = await chat.SendAsync(new string('b', 20), new() { Events = ofReply });
        SurefootEvent heard = reply.Events.Single();
        Equal((heard.Kind, heard.Code, heard.Device), (SurefootEventKind.Note, "context_trimmed", null));
        Equal((ofReply.Seen.Single(), ofModel.Seen[^1]), (heard, heard));
        var failure = await Throws<SurefootException>(() => chat.SendAsync(new string('c', 99)), "64");
        Equal(failure.Error, SurefootError.ContextFull);
    }

    public static async Task ChatsShareAModel()
    {
        using var model = await Load();
        string[] replies = await Task.WhenAll(Enumerable.Range(0, 8).Select(async number =>
        {
            await using var chat = model.CreateChat();
            Equal(await Joined(chat.StreamAsync($"{number}")), Greeting);
            return PromptOf(chat.LastReply);
        }));
        True(replies.SequenceEqual(Enumerable.Range(0, 8).Select(number => $"user={number};assistant=")));
    }

    public static async Task ATokenizerGoesThereAndBack()
    {
        using var tokenizer = await Tokenizer.LoadAsync("model.gguf");
        True(tokenizer.Encode("é\0", TokenizeOptions.AddBos) is [1, 259, 0xC3 + 3, 0xA9 + 3, 3]);
        Equal(tokenizer.Decode(tokenizer.Encode("a\0🎄")).Trim(), "a\0🎄");
        True(!tokenizer.Encode("</s>").Contains(2));
        True(tokenizer.Encode("</s>", TokenizeOptions.ParseSpecial) is [2]);
        True(tokenizer.Encode("") is [] && tokenizer.Decode([]) == "");
        await ThrowsAtOnce<ArgumentException>(() => tokenizer.Decode([260]), "260");
    }
}
