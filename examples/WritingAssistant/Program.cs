// A writing assistant that streams its edits, stops one on Ctrl-C, and tells which device it runs on and why.

using System.Text;
using Surefoot;
using WritingAssistant;

if (args is not [string path])
{
    Console.Error.WriteLine("usage: WritingAssistant MODEL");
    return 2;
}

Console.OutputEncoding = new UTF8Encoding(encoderShouldEmitUTF8Identifier: false);
Assistant? loaded = null;
await RunUntilCtrlCAsync(async token =>
{
    Console.WriteLine("Loading. Ctrl-C stops this.");
    var options = new ModelOptions { Events = new Progress<SurefootEvent>(ShowSetback) };
    loaded = new Assistant(await LanguageModel.LoadAsync(path, options, token));
});
if (loaded is null)
{
    return 1;
}

await using Assistant assistant = loaded;
string usage = $"Type {string.Join(", ", Assistant.Edits.Keys)} and then a text; or device; or quit.";
Console.WriteLine($"{assistant.Whereabouts}\n{usage} Ctrl-C stops an edit.");
while (true)
{
    Console.Write("> ");
    switch (Console.ReadLine()?.Trim().Split(' ', 2))
    {
        case null or ["quit"]:
            return 0;
        case ["device"]:
            Console.WriteLine(assistant.Whereabouts);
            foreach (SurefootEvent rejection in assistant.PassedOver)
            {
                Console.WriteLine($"  not {rejection.Device}: {rejection.Reason}");
            }

            break;
        case [string edit, string text] when Assistant.Edits.ContainsKey(edit):
            await RunUntilCtrlCAsync(token => EditAsync(edit, text, token));
            break;
        default:
            Console.WriteLine(usage);
            break;
    }
}

async Task EditAsync(string edit, string text, CancellationToken token)
{
    await foreach (ReplyChunk chunk in assistant.EditAsync(edit, text, token))
    {
        Console.Write(chunk);
    }

    Reply reply = assistant.LastReply!;
    TimeSpan time = reply.PromptTime + reply.GenerationTime;
    Console.WriteLine($"\n[{reply.Tokens.Length} tokens in {time.TotalSeconds:F1} s on {reply.Device}]");
}

static void ShowSetback(SurefootEvent heard)
{
    if (heard.Kind is SurefootEventKind.Fallback or SurefootEventKind.Failover)
    {
        Console.Error.WriteLine($"[{heard.Device}: {heard.Reason}]");
    }
}

// In a window, a Stop button would cancel the token.
static async Task RunUntilCtrlCAsync(Func<CancellationToken, Task> work)
{
    var stop = new CancellationTokenSource();
    Console.CancelKeyPress += Cancel;
    try
    {
        await work(stop.Token);
    }
    catch (OperationCanceledException)
    {
        Console.WriteLine("\n[stopped]");
    }
    catch (SurefootException failure)
    {
        Console.Error.WriteLine($"error: {failure.Message}");
    }
    finally
    {
        Console.CancelKeyPress -= Cancel;
    }

    void Cancel(object? sender, ConsoleCancelEventArgs press)
    {
        press.Cancel = true;
        stop.Cancel();
    }
}
