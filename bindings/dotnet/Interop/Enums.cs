namespace Surefoot.Interop;

/// <summary>The statuses that are no <see cref="SurefootError"/>. The rest have that one's numbers.</summary>
internal enum Status
{
    Ok = 0,
    Cancelled = 1,
    Argument = 2,
}

internal enum SampleFormat
{
    F32 = 0,
    S16 = 1,
    S32 = 2,
}
