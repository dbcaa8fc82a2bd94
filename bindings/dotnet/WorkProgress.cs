namespace Surefoot;

/// <summary>How far a call has come, in bytes of weights, tokens of a prompt or milliseconds of audio.</summary>
/// <param name="Done">How much has been done.</param>
/// <param name="Total">How much there is to do. For audio that is still arriving, it grows.</param>
public readonly record struct WorkProgress(long Done, long Total)
{
    /// <summary>From 0 to 1, for a progress bar.</summary>
    public double Fraction => Total > 0 ? (double)Done / Total : 0;
}
