using System.Diagnostics;
using System.Reflection;
using System.Runtime.InteropServices;
using System.Text.Json;

/// <summary>Each prints JSON, for test_nuget.py to judge.</summary>
internal static class Reports
{
    /// <summary>Chats on the device of SUREFOOT_DEVICE, and transcribes on the CPU.</summary>
    public static async Task Run()
    {
        using var model = await LanguageModel.LoadAsync("model.gguf");
        string first = model.Device;
        using var chat = model.CreateChat();
        using var whisper = await LoadWhisper();
        Print(new
        {
            first,
            text = await Joined(chat.StreamAsync("x")),
            speech = (await whisper.TranscribeAsync("meeting.m4a")).Text,
            device = model.Device,
            reason = model.DeviceReason,
            events = model.LoadEvents.Concat(chat.LastReply!.Events).Select(each => $"{each.Kind} {each.Code}"),
            files = Process.GetCurrentProcess().Modules.Cast<ProcessModule>().Select(module => module.FileName)
                .Where(file => Path.GetFileName(file).Contains("surefoot")),
        });
    }

    public static async Task Gpus()
    {
        DeviceReport report = await DeviceCatalog.MeasureAsync("model.gguf");
        bool hasGpu = await DeviceCatalog.HasGpuAsync(new() { Device = "vulkan" });
        await DeviceCatalog.ForgetAsync();
        Print(new { hasGpu, device = report.Devices.Single(device => device.Gpu is not null) });
    }

    public static async Task Logits()
    {
        using var model = await Load("random");
        using var chat = model.CreateChat();
        Print((await chat.GetLogitsAsync([1, 50, 60, 70], rows: 2)).Chunk(model.LogitCount));
    }

    public static async Task RealSpeech()
    {
        using var whisper = await SpeechModel.LoadAsync("whisper", Cpu);
        Transcript transcript = await whisper.TranscribeAsync("speech.wav");
        Print(new { text = transcript.Text, language = transcript.Language });
    }

    public static async Task LeaveInTheMiddleOfWork()
    {
        var model = await LanguageModel.LoadAsync("endless.gguf");
        var whisper = await LoadWhisper();
        Task[] work =
        [
            model.CreateChat().SendAsync("x"),
            whisper.TranscribeAsync(AudioInput.FromSamples(Beeps(600), 16000)),
            model.CreateChat().SendAsync("y"),
        ];
        await Task.Delay(50);
        Print(work.Count(task => !task.IsCompleted));
    }

    /// <summary>Each struct's size, and each field's offset, size, kind and first value. Then the enums.</summary>
    public static Task Layouts()
    {
        Type[] types = typeof(LoadedModel).Assembly.GetTypes();
        Print(new
        {
            structs = types.Where(type => type.Name.StartsWith("sf_")).ToDictionary(type => type.Name, Describe),
            enums = types.Where(type => type.IsEnum).ToDictionary(
                type => type.Name,
                type => Enum.GetValues(type).Cast<Enum>().ToDictionary(each => $"{each}", Convert.ToInt32)),
        });
        return Task.CompletedTask;

        static object Describe(Type type)
        {
            byte[] bytes = new byte[Marshal.SizeOf(type)];
            GCHandle pinned = GCHandle.Alloc(Activator.CreateInstance(type), GCHandleType.Pinned);
            Marshal.Copy(pinned.AddrOfPinnedObject(), bytes, 0, bytes.Length);
            pinned.Free();
            return new
            {
                bytes = Convert.ToHexStringLower(bytes),
                fields = type.GetFields().Select(field =>
                    $"{field.Name} {Marshal.OffsetOf(type, field.Name)} {KindOf(field)}"),
            };
        }

        static string KindOf(FieldInfo field) => field.FieldType switch
        {
            { IsEnum: true } type => Enum.GetUnderlyingType(type).Name,
            { IsPrimitive: false } or { Name: "IntPtr" } => "Pointer",
            { Name: "UIntPtr" } => "UInt64",
            var type => type.Name,
        };
    }

    private static void Print(object report) => Console.WriteLine(JsonSerializer.Serialize(report));
}
