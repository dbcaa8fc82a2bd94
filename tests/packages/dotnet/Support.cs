using System.Runtime.CompilerServices;
using System.Text;

/// <summary>Assertions, and what is known of the models that test_nuget.py writes.</summary>
internal static class Support
{
    /// <summary>What model.gguf answers to anything. endless.gguf writes "abc" over and over.</summary>
    public const string Greeting = "Hi 🎄!";

    public static ModelOptions Cpu { get; } = new() { Device = "cpu", Threads = 1 };

    public static Task<LanguageModel> Load(string name = "model") => LanguageModel.LoadAsync($"{name}.gguf", Cpu);

    /// <summary>It hears " Hello" until 2.3 s and " there" until 4 s, in each window that has no prompt.</summary>
    public static Task<SpeechModel> LoadWhisper() => SpeechModel.LoadAsync("ggml-base.bin", Cpu);

    /// <summary>Beeps, which rise and fall as speech does.</summary>
    public static float[] Beeps(int seconds, int rate = 16000, int channels = 1) =>
    [
        .. Enumerable.Range(0, seconds * rate * channels)
            .Select(index => (double)(index / channels) / rate)
            .Select(time => time % 0.5 > 0.25 ? (float)Math.Sin(2 * Math.PI * 440 * time) / 4 : 0),
    ];

    /// <summary>The models have a token for each byte from 3 on, and then one for a space.</summary>
    public static string PromptOf(Reply? reply) => Encoding.UTF8.GetString(
        [.. reply!.PromptTokens.ToArray().Where(id => id >= 3).Select(id => (byte)(id == 259 ? ' ' : id - 3))]).Trim();

    public static async Task<string> Joined<T>(IAsyncEnumerable<T> stream) => string.Concat(await stream.ToListAsync());

    public static void True(bool holds, [CallerArgumentExpression(nameof(holds))] string claim = "")
    {
        if (!holds)
        {
            throw new InvalidDataException($"false: {claim}");
        }
    }

    public static void Equal<T>(T actual, T expected, [CallerArgumentExpression(nameof(actual))] string what = "") =>
        True(EqualityComparer<T>.Default.Equals(actual, expected), $"{what} is {actual}, not {expected}");

    public static async Task<T> Throws<T>(Func<Task> action, string words = "")
        where T : Exception
    {
        try
        {
            await action();
        }
        catch (T thrown)
        {
            True(thrown.Message.Contains(words), $"\"{thrown.Message}\" has \"{words}\"");
            return thrown;
        }

        throw new InvalidDataException($"no {typeof(T).Name} was thrown");
    }

    public static Task<T> ThrowsAtOnce<T>(Action action, string words = "")
        where T : Exception =>
        Throws<T>(
            () =>
            {
                action();
                return Task.CompletedTask;
            },
            words);
}

/// <summary>Unlike Progress, it runs its handler at once, on the thread that reports.</summary>
internal sealed class Watcher<T>(Action<T>? handler = null) : IProgress<T>
{
    public List<T> Seen { get; } = [];

    public void Report(T value)
    {
        Seen.Add(value);
        handler?.Invoke(value);
    }
}
