using System.Text.Json;
using System.Text.Json.Schema;
using System.Text.Json.Serialization;

/// <summary>tests/support/tool_caller.py says what tool-model.gguf writes.</summary>
internal static class Structured
{
    private static readonly Tool Weather = new("get_weather")
    {
        Description = "In a city, é",
        Parameters = """{"type": "object", "properties": {"city": {"type": "string"}}, "required": ["city"]}""",
    };

    private static readonly ReplyOptions WithTools = new() { Tools = [Weather, new("get_time")] };

    public static async Task AnAnswerFitsTheSchemaOfAType()
    {
        using var model = await Load("random");
        using var chat = model.CreateChat();
        var strict = new JsonSerializerOptions(JsonSerializerOptions.Strict);
        strict.Converters.Add(new JsonStringEnumConverter());
        var neverNull = new JsonSchemaExporterOptions { TreatNullObliviousAsNonNullable = true };
        string schema = strict.GetJsonSchemaAsNode(typeof(Plan), neverNull).ToJsonString();
        Reply reply = await chat.SendAsync("x", new() { JsonSchema = schema, Seed = 1 });
        Equal(reply.FinishReason, FinishReason.Stop);
        True(JsonSerializer.Deserialize<Plan>(reply.Text, strict) is not null);
        var failure = await Throws<SurefootException>(
            () => chat.SendAsync("x", new() { JsonSchema = """{"if": {}}""" }), "\"if\"");
        Equal(failure.Error, SurefootError.Unsupported);
    }

    public static async Task CallsComeWholeAndTheirResultsGoBack()
    {
        using var model = await Load("tool-model");
        using var chat = model.CreateChat();
        var calls = await chat.StreamAsync("x", WithTools).SelectMany(chunk => chunk.ToolCalls).ToListAsync();
        Reply reply = chat.LastReply!;
        Equal((reply.Text, reply.FinishReason), ("Hm", FinishReason.ToolCalls));
        True(reply.ToolCalls.SequenceEqual(calls) && PromptOf(reply).Contains(Weather.Description!));
        var cities = calls.Select(call => JsonElement.Parse(call.Arguments).GetProperty("city"));
        Equal(string.Join(' ', cities), "Oslo Köln");
        calls.ForEach(call => chat.AppendToolResult(call.Id, "rain"));
        Equal((await chat.ReplyAsync(WithTools)).Text, "OK");
    }

    public static async Task TheAppDecidesWhatMayBeCalled()
    {
        using var model = await Load("tool-model");
        Equal(await Written(WithTools with { ToolChoice = ToolChoice.None }), "Hm:");
        Equal(await Written(WithTools with { ToolChoice = ToolChoice.Required }), ":get_weather,get_weather");
        Equal(await Written(WithTools with { MaxToolCalls = 1 }), "Hm:get_weather");
        Equal(await Written(WithTools with { RequiredTool = "get_time" }), ":get_time");

        async Task<string> Written(ReplyOptions options)
        {
            using var chat = model.CreateChat();
            Reply reply = await chat.SendAsync("x", options);
            return $"{reply.Text}:{string.Join(',', reply.ToolCalls.Select(call => call.Name))}";
        }
    }

    public static async Task AConversationWithCallsIsRestored()
    {
        using var model = await Load("tool-model");
        using var chat = model.CreateChat();
        string saved = JsonSerializer.Serialize(new ToolCall("1", "get_weather", """{"city": "Lima"}"""));
        chat.Append(MessageRole.User, "x");
        chat.AppendToolCalls([JsonSerializer.Deserialize<ToolCall>(saved)!], "Wait");
        chat.AppendToolResult("1", "sun");
        string prompt = PromptOf(await chat.ReplyAsync(WithTools));
        True(prompt.Contains("assistant=Wait\n<tool_call>") && prompt.Contains("\"Lima\""));
        True(prompt.Contains("\nsun\n"));
    }

    public static async Task WhatCWouldMisreadIsRefused()
    {
        using var model = await Load();
        using var chat = model.CreateChat();
        await ThrowsAtOnce<ArgumentException>(() => _ = Weather with { Name = "a\0" }, "NUL");
        await ThrowsAtOnce<ArgumentException>(() => _ = WithTools with { Tools = [null!] }, "Tools");
        await ThrowsAtOnce<ArgumentOutOfRangeException>(() => _ = WithTools with { MaxToolCalls = 0 });
        await ThrowsAtOnce<ArgumentException>(() => chat.AppendToolCalls([new("1", "a", "{}\0")]), "NUL");
        await ThrowsAtOnce<ArgumentException>(() => chat.AppendToolCalls([new("1", "a", "[]")]), "arguments");
    }

    private sealed record Plan(DayOfWeek Day, bool Urgent);
}
