using Surefoot.Interop;

namespace Surefoot;

/// <summary>One conversation with a <see cref="LanguageModel"/>: its messages, and what has been evaluated.</summary>
/// <remarks>
/// <para>
/// A chat does one thing at a time. A call that is made while another is under way throws
/// <see cref="InvalidOperationException"/>, unless that one has been cancelled: it then takes effect as soon as that
/// has ended. A chat may be disposed at any time and from any thread.
/// </para>
/// <para>
/// It stays usable after a reply is cancelled or fails. What had been written of the answer stays in the conversation.
/// If nothing had, the user's message is taken out again.
/// </para>
/// </remarks>
public sealed class ChatSession : IDisposable, IAsyncDisposable
{
    private readonly LanguageModel _model;
    private readonly SessionHandle _handle;
    private readonly ExclusiveUse _use;
    private volatile Reply? _lastReply;

    internal ChatSession(LanguageModel model, SessionHandle handle)
    {
        _model = model;
        _handle = handle;
        _use = new ExclusiveUse(handle, typeof(ChatSession));
    }

    private delegate Status Begin(in sf_reply_options options);

    /// <summary>
    /// The reply of the latest call that asked for one, streamed or not, even if it was cancelled or failed. Null until
    /// that has ended, and if it never began.
    /// </summary>
    public Reply? LastReply => _lastReply;

    // No call can have an overload with a token in place of its options: `new() { ... }` would be ambiguous.

    /// <summary>Adds a user's message, and gives the whole reply.</summary>
    /// <param name="text">The message. It is always text, and cannot spell a special token.</param>
    /// <param name="options">How the reply is made.</param>
    /// <param name="cancellationToken">Stops the reply, even in the middle of a long prompt.</param>
    /// <exception cref="SurefootException">The message is too long for the context, or the reply failed.</exception>
    public Task<Reply> SendAsync(
        string text, ReplyOptions? options = null, CancellationToken cancellationToken = default) =>
        GenerateAsync(Sending(Require.Text(text)), options, null, cancellationToken);

    /// <summary>Adds a user's message, and gives the reply as it is written.</summary>
    /// <remarks>
    /// The message is sent each time that the result is enumerated, and not before. Leaving the loop stops the reply.
    /// Each chunk is computed when the loop asks for it, so the conversation keeps just what the loop saw.
    /// </remarks>
    /// <inheritdoc cref="SendAsync"/>
    public IAsyncEnumerable<ReplyChunk> StreamAsync(
        string text, ReplyOptions? options = null, CancellationToken cancellationToken = default) =>
        Stream(Sending(Require.Text(text)), options, cancellationToken);

    /// <summary>Replies to the conversation as it stands, such as after <see cref="Append"/>.</summary>
    /// <param name="options">How the reply is made.</param>
    /// <param name="cancellationToken">Stops the reply, even in the middle of a long prompt.</param>
    /// <exception cref="SurefootException">The last turn is too long for the context, or the reply failed.</exception>
    public Task<Reply> ReplyAsync(ReplyOptions? options = null, CancellationToken cancellationToken = default) =>
        GenerateAsync(Sending(null), options, null, cancellationToken);

    /// <summary>Does what <see cref="ReplyAsync"/> does, and streams as <see cref="StreamAsync"/> does.</summary>
    /// <inheritdoc cref="ReplyAsync"/>
    public IAsyncEnumerable<ReplyChunk> StreamReplyAsync(
        ReplyOptions? options = null, CancellationToken cancellationToken = default) =>
        Stream(Sending(null), options, cancellationToken);

    /// <summary>Continues a text, with no chat template. The conversation's messages play no part.</summary>
    /// <param name="tokens">The text, encoded with <see cref="TokenizeOptions.AddBos"/>.</param>
    /// <param name="options">How the continuation is made.</param>
    /// <param name="cancellationToken">Stops it, even in the middle of a long prompt.</param>
    /// <exception cref="SurefootException">The text is too long for the context, or the reply failed.</exception>
    public Task<Reply> CompleteAsync(
        ReadOnlySpan<int> tokens, ReplyOptions? options = null, CancellationToken cancellationToken = default) =>
        GenerateAsync(Completing(tokens.ToArray()), options, null, cancellationToken);

    /// <summary>Does what <see cref="CompleteAsync"/> does, and streams as <see cref="StreamAsync"/> does.</summary>
    /// <inheritdoc cref="CompleteAsync"/>
    public IAsyncEnumerable<ReplyChunk> StreamCompletionAsync(
        ReadOnlySpan<int> tokens, ReplyOptions? options = null, CancellationToken cancellationToken = default) =>
        Stream(Completing(tokens.ToArray()), options, cancellationToken);

    /// <summary>Runs the model over some tokens. The conversation's messages are left alone.</summary>
    /// <param name="tokens">A whole sequence, from its start. What has been evaluated of it before is reused.</param>
    /// <param name="rows">How many of its last positions to give the logits of.</param>
    /// <param name="cancellationToken">Stops the evaluation.</param>
    /// <returns><see cref="LanguageModel.LogitCount"/> logits for each row, one row after another.</returns>
    /// <exception cref="SurefootException">The tokens do not fit the context, or the evaluation failed.</exception>
    public Task<float[]> GetLogitsAsync(
        ReadOnlySpan<int> tokens, int rows = 1, CancellationToken cancellationToken = default)
    {
        ArgumentOutOfRangeException.ThrowIfNegativeOrZero(rows);
        ArgumentOutOfRangeException.ThrowIfGreaterThan(rows, tokens.Length);
        ArgumentOutOfRangeException.ThrowIfGreaterThan(rows, Array.MaxLength / _model.LogitCount);
        int[] copy = tokens.ToArray();
        return RunAsync(null, Evaluate, replies: false, cancellationToken);

        float[] Evaluate(Operation operation, sf_reply_options native)
        {
            float[] logits = new float[rows * _model.LogitCount];
            operation.Check(
                Native.sf_session_evaluate(_handle, copy, (nuint)copy.Length, native, logits, (nuint)logits.Length));
            return logits;
        }
    }

    /// <summary>Adds a message without replying, such as to restore a saved conversation.</summary>
    /// <param name="role">Whom it is from.</param>
    /// <param name="text">What it says.</param>
    public void Append(MessageRole role, string text)
    {
        Require.Text(text);
        string name = role switch
        {
            MessageRole.System => "system",
            MessageRole.User => "user",
            MessageRole.Assistant => "assistant",
            _ => throw new ArgumentOutOfRangeException(nameof(role), role, "This is no MessageRole."),
        };
        AppendMessage(name, text, []);
    }

    /// <summary>Adds a reply with calls, to restore a saved conversation. A chat keeps its own by itself.</summary>
    /// <param name="calls">The reply's <see cref="Reply.ToolCalls"/>.</param>
    /// <param name="text">Its <see cref="Reply.Text"/>.</param>
    /// <param name="thinking">Its <see cref="Reply.Thinking"/>.</param>
    public void AppendToolCalls(IEnumerable<ToolCall> calls, string text = "", string thinking = "")
    {
        IReadOnlyList<ToolCall> copy = Require.Items(calls, nameof(calls));
        foreach (string part in copy.SelectMany(call => new[] { call.Id, call.Name, call.Arguments }))
        {
            Require.Text(part, nameof(calls));
        }

        AppendMessage("assistant", Require.Text(text), copy, thinking: Require.Text(thinking));
    }

    /// <summary>Adds what a tool gave. Once each call has its result, <see cref="ReplyAsync"/> goes on.</summary>
    /// <param name="callId">The call's <see cref="ToolCall.Id"/>.</param>
    /// <param name="result">Any text, such as JSON or an error's message.</param>
    public void AppendToolResult(string callId, string result) =>
        AppendMessage("tool", Require.Text(result), [], Require.Text(callId));

    /// <summary>
    /// Forgets every message but the options' system prompt. What the next prompt shares with the last is not
    /// evaluated again.
    /// </summary>
    public void Clear() => _use.Run(() => Operation.CheckAlone(Native.sf_session_clear(_handle)));

    /// <summary>Frees the chat's memory. A reply under way is cancelled, and this does not wait for it.</summary>
    public void Dispose() => _use.Dispose();

    /// <summary>Cancels any reply under way, and frees the chat's memory off the caller's thread.</summary>
    /// <returns>A task that ends once the memory is free.</returns>
    public ValueTask DisposeAsync() => _use.DisposeAsync();

    private unsafe void AppendMessage(
        string role, string text, IReadOnlyList<ToolCall> calls, string? callId = null, string? thinking = null) =>
        _use.Run(() =>
        {
            using var arena = new Arena();
            var message = new sf_message
            {
                role = arena.Add(role),
                text = arena.Add(text),
                tool_calls = arena.AddPointers(calls.Select(call => call.ToNative(arena))),
                tool_call_count = (nuint)calls.Count,
                tool_call_id = arena.Add(callId),
                thinking = arena.Add(thinking),
            };
            Operation.CheckAlone(Native.sf_session_append(_handle, message));
        });

    private Begin Sending(string? text) => (in options) => Native.sf_session_send(_handle, text, options);

    private Begin Completing(int[] tokens) =>
        (in options) => Native.sf_session_complete(_handle, tokens, (nuint)tokens.Length, options);

    private IAsyncEnumerable<ReplyChunk> Stream(Begin begin, ReplyOptions? options, CancellationToken token) =>
        Background.StreamAsync<ReplyChunk>((chunks, stop) => GenerateAsync(begin, options, chunks, stop), token);

    private unsafe Task<Reply> GenerateAsync(
        Begin begin, ReplyOptions? options, Handover<ReplyChunk>? chunks, CancellationToken token)
    {
        return RunAsync(options, Generate, replies: true, token);

        Reply Generate(Operation operation, sf_reply_options native)
        {
            Status status = begin(native);
            if (status != Status.Ok)
            {
                operation.Check(status);
            }

            while ((status = Native.sf_session_next(_handle, out sf_chunk* chunk)) == Status.Ok && chunk != null)
            {
                if (chunks?.Give(ReplyChunk.From(chunk), operation.Token) is false)
                {
                    Operation.CheckAlone(Native.sf_session_stop(_handle));
                    status = Status.Cancelled;
                    break;
                }
            }

            Operation.CheckAlone(Native.sf_session_get_reply(_handle, out sf_reply* ended));
            Reply reply = _lastReply = Reply.From(ended, operation.Events);
            operation.Check(status);
            return reply;
        }
    }

    private async Task<T> RunAsync<T>(
        ReplyOptions? options, Func<Operation, sf_reply_options, T> call, bool replies, CancellationToken token)
    {
        options ??= new();
        using ExclusiveUse.Turn turn = _use.Take(token);
        await turn.Ready.ConfigureAwait(false);
        _lastReply = replies ? null : _lastReply;
        try
        {
            return await Background.RunAsync(Run).ConfigureAwait(false);
        }
        catch (OperationCanceledException) when (token.IsCancellationRequested)
        {
            throw new OperationCanceledException(token);
        }

        T Run()
        {
            using var operation = new Operation(turn.Token)
            {
                Model = _model,
                Progress = options.Progress,
                Listener = options.Events,
            };
            return call(operation, options.ToNative(operation));
        }
    }
}
