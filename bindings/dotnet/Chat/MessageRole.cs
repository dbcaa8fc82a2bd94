namespace Surefoot;

/// <summary>Whom a message is from. Later releases may add more.</summary>
public enum MessageRole
{
    /// <summary>The app, with instructions for the model.</summary>
    System,

    /// <summary>The person who chats.</summary>
    User,

    /// <summary>The model.</summary>
    Assistant,
}
