internal static class Failures
{
    public static async Task ABadFileIsNamedWithItsKindOfFault()
    {
        await Fails(() => Load("absent"), SurefootError.NotFound, "absent.gguf");
        await Fails(() => Load("cut"), SurefootError.Corrupt, "cut.gguf");
        await Fails(() => ModelDescription.ReadAsync("cut.gguf"), SurefootError.Corrupt, "cut.gguf");
        await Fails(() => Tokenizer.LoadAsync("absent.gguf"), SurefootError.NotFound, "absent.gguf");
        using var whisper = await LoadWhisper();
        await Fails(() => Joined(whisper.StreamAsync("absent.wav")), SurefootError.NotFound, "absent.wav");
    }

    public static async Task TheWrongKindOfModelNamesTheRightClass()
    {
        await Fails(() => SpeechModel.LoadAsync("model.gguf", Cpu), SurefootError.Unsupported, "LanguageModel");
        await Fails(() => LanguageModel.LoadAsync("ggml-base.bin", Cpu), SurefootError.Unsupported, "SpeechModel");
    }

    public static async Task ARefusedDeviceComesWithItsReasons()
    {
        var options = new ModelOptions { Device = "cuda", Strict = true };
        var failure = await Fails(() => LanguageModel.LoadAsync("model.gguf", options), SurefootError.Device, "cuda");
        True(failure.Events.Any(each => each is { Kind: SurefootEventKind.Rejected, Device: "cuda", Reason: not "" }));
    }

    public static async Task WhatCWouldMisreadIsRefused()
    {
        using var model = await Load();
        using var chat = model.CreateChat();
        await ThrowsAtOnce<ArgumentException>(() => chat.StreamAsync("a\0b"), "NUL");
        await ThrowsAtOnce<ArgumentNullException>(() => chat.SendAsync(null!), "text");
        await ThrowsAtOnce<ArgumentException>(() => LanguageModel.LoadAsync("model.gguf\0.txt"), "NUL");
        await ThrowsAtOnce<ArgumentException>(() => _ = new ReplyOptions { StopSequences = ["\0"] }, "StopSequences");
        await ThrowsAtOnce<ArgumentOutOfRangeException>(() => _ = new ReplyOptions { Temperature = -1 }, "Temperature");
        await ThrowsAtOnce<ArgumentOutOfRangeException>(() => _ = new ReplyOptions { TopP = float.NaN }, "TopP");
        await ThrowsAtOnce<ArgumentOutOfRangeException>(() => _ = Cpu with { MaxGpuBytes = -1 }, "MaxGpuBytes");
        await ThrowsAtOnce<ArgumentOutOfRangeException>(() => _ = Cpu with { Quantization = (Quantization)9 });
        await ThrowsAtOnce<ArgumentOutOfRangeException>(() => chat.GetLogitsAsync([1], rows: 2), "rows");
        await ThrowsAtOnce<ArgumentException>(() => AudioInput.FromSamples(new float[3], 16000, 2), "whole number");
    }

    public static async Task WhatTheLibraryRefusesLeavesTheChatUsable()
    {
        await Throws<ArgumentException>(() => LanguageModel.LoadAsync("model.gguf", new() { Device = "tpu" }), "tpu");
        await Fails(
            () => LanguageModel.LoadAsync("model.gguf", Cpu with { MaxHostBytes = 1 }), SurefootError.OutOfMemory, "");
        using var model = await Load();
        var malformed = new ChatSessionOptions { ChatTemplate = "{% if" };
        await Fails(() => Task.Run(() => model.CreateChat(malformed)), SurefootError.Template, "template");
        using var chat = model.CreateChat();
        await Throws<ArgumentException>(() => chat.ReplyAsync(), "no message");
        await Throws<ArgumentException>(() => Joined(chat.StreamAsync("x", new() { TopP = 2 })));
        await Throws<ArgumentException>(() => chat.CompleteAsync([9999]), "9999");
        Equal(PromptOf(await chat.SendAsync("y")), "user=y;assistant=");
    }

    private static async Task<SurefootException> Fails(Func<Task> action, SurefootError error, string words)
    {
        var failure = await Throws<SurefootException>(action, words);
        Equal(failure.Error, error);
        return failure;
    }
}
