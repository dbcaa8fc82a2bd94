using System.Text.Json;

internal static class Models
{
    public static async Task ALoadedModelTellsWhereItIsAndWhy()
    {
        Watcher<WorkProgress> progress = new();
        Watcher<SurefootEvent> events = new();
        var options = Cpu with { Device = "cuda,cpu:baseline", Threads = 3, Progress = progress, Events = events };
        await using var model = await LanguageModel.LoadAsync("模型 é/בדיקה.gguf", options);
        Equal((model.Name, model.Device, model.Threads, model.GpuLayers), ("Tiny", "cpu:baseline", 3, 0));
        Equal((model.Layers, model.TrainedContextLength, model.LogitCount), (1, 1024, 260));
        Equal(progress.Seen[^1], new WorkProgress(model.WeightBytes, model.WeightBytes));
        True(events.Seen.SequenceEqual(model.LoadEvents));
        True(events.Seen[0] is { Kind: SurefootEventKind.Rejected, Device: "cuda" });
        Equal(model.DeviceReason, "it was asked for by name");
    }

    public static async Task APlanFollowsTheOptions()
    {
        ModelPlan plain = await Plan(Cpu);
        using var model = await Load();
        Equal((plain.Device, plain.WeightBytes, plain.Fits, plain.Layers), (model.Device, model.WeightBytes, true, 1));
        Equal(plain.KvBytesPerToken, 2 * 288 * 2);
        Equal(plain.Shares.Single().Device, model.Device);
        Equal((await Plan(Cpu with { KvCache = KvCacheFormat.Q8 })).KvBytesPerToken, 2 * 288 * 34 / 32);
        long q8 = (await Plan(Cpu with { Quantization = Quantization.Q8 })).WeightBytes;
        True(q8 < plain.WeightBytes / 3 && (await Plan(Cpu with { Quantization = Quantization.Q4 })).WeightBytes < q8);
        True(!(await Plan(Cpu with { MaxHostBytes = 1000 })).Fits);
        await ThrowsAtOnce<ArgumentOutOfRangeException>(() => _ = Cpu with { MaxHostBytes = 0 });

        static async Task<ModelPlan> Plan(ModelOptions options) =>
            (await DeviceCatalog.PlanAsync("model.gguf", options)).Plan!;
    }

    public static async Task EveryDeviceHasAVerdict()
    {
        DeviceReport report = await DeviceCatalog.ListAsync(Cpu);
        True(report is { Chosen: { IsUsable: true, Code: "usable", Gpu: null }, Plan: null, Threads: 1 });
        True(report.Devices.All(device => device.Reason != ""));
        Equal(report.Devices.Single(device => device.Id == "vulkan").Code, "not_asked");
        True(!await DeviceCatalog.HasGpuAsync(Cpu));
        report = await DeviceCatalog.ListAsync(new() { Device = "cuda", Strict = true });
        True(report is { Chosen: null, Reason: not "" });
    }

    public static async Task HeadersTellTheKindOfModel()
    {
        ModelDescription chat = await ModelDescription.ReadAsync("model.gguf");
        True(chat is { Name: "Tiny", Container: "GGUF v3", Architecture: "llama", IsSupported: true, Reason: null });
        True(!chat.IsSpeechModel && (await ModelDescription.ReadAsync("ggml-base.bin")).IsSpeechModel);
        Equal(chat.WeightBytes, 4 * chat.Parameters);
        Equal(chat.Details.GetProperty("config").GetProperty("width").GetInt32(), 288);
    }

    public static async Task AProfileCountsTheWork()
    {
        using var model = await LanguageModel.LoadAsync("model.gguf", Cpu with { Profile = true });
        using var chat = model.CreateChat();
        Reply reply = await chat.SendAsync("x");
        JsonElement prefill = JsonElement.Parse(await model.GetProfileJsonAsync()).GetProperty("prefill");
        Equal(prefill.GetProperty("tokens").GetInt32(), reply.PromptTokens.Length);
        True(JsonElement.Parse(await model.GetTimelineJsonAsync()).GetProperty("traceEvents").GetArrayLength() > 0);
    }
}
