using Surefoot.Interop;

namespace Surefoot;

/// <summary>Tells what this machine has, and what a model would get, before anything is loaded.</summary>
public static unsafe class DeviceCatalog
{
    /// <summary>Whether there is a GPU that starts, and that did not fail on the last model.</summary>
    /// <remarks>It starts no driver that has answered within a day. A software device counts only if named.</remarks>
    /// <param name="options">Those that a model would be loaded with.</param>
    /// <param name="cancellationToken">Stops the call.</param>
    public static Task<bool> HasGpuAsync(ModelOptions? options = null, CancellationToken cancellationToken = default)
    {
        return ModelOptions.RunAsync(options, Ask, cancellationToken);

        static bool Ask(Operation operation, sf_model_options native)
        {
            operation.Check(Native.sf_has_gpu(native, out int hasGpu));
            return hasGpu != 0;
        }
    }

    /// <summary>Lists every device with its verdict. With no model, the choice is a guess by kind.</summary>
    /// <param name="options">Those that a model would be loaded with.</param>
    /// <param name="cancellationToken">Stops the call.</param>
    public static Task<DeviceReport> ListAsync(
        ModelOptions? options = null, CancellationToken cancellationToken = default) =>
        ExamineAsync(null, options, cancellationToken);

    /// <summary>
    /// Tells quickly whether a model would fit, and where. It reads no weight, and takes a GPU that it knows nothing
    /// against to be right and fast.
    /// </summary>
    /// <param name="path">The model's file or folder.</param>
    /// <param name="options">Those that it would be loaded with.</param>
    /// <param name="cancellationToken">Stops the call.</param>
    /// <exception cref="SurefootException">The files are missing, damaged or not supported.</exception>
    public static Task<DeviceReport> PlanAsync(
        string path, ModelOptions? options = null, CancellationToken cancellationToken = default)
    {
        path = Require.FullPath(path);
        return ModelOptions.RunAsync(options, Ask, cancellationToken);

        DeviceReport Ask(Operation operation, sf_model_options native) =>
            DeviceReport.Parse(operation.Check(Native.sf_plan(path, native, out byte* json), json));
    }

    /// <summary>Checks and times the devices on a model, as a first load would, and remembers the verdicts.</summary>
    /// <inheritdoc cref="PlanAsync"/>
    public static Task<DeviceReport> MeasureAsync(
        string path, ModelOptions? options = null, CancellationToken cancellationToken = default) =>
        ExamineAsync(Require.FullPath(path), options, cancellationToken);

    /// <summary>Forgets what has been learnt about this machine's devices, so that each gets a new chance.</summary>
    /// <param name="options">They name the <see cref="ModelOptions.CacheDirectory"/>.</param>
    /// <param name="cancellationToken">Stops the call, unless it has begun.</param>
    public static Task ForgetAsync(ModelOptions? options = null, CancellationToken cancellationToken = default)
    {
        return ModelOptions.RunAsync(options, Forget, cancellationToken);

        static bool Forget(Operation operation, sf_model_options native)
        {
            operation.Check(Native.sf_forget_devices(native));
            return true;
        }
    }

    private static Task<DeviceReport> ExamineAsync(string? path, ModelOptions? options, CancellationToken token)
    {
        return ModelOptions.RunAsync(options, Ask, token);

        DeviceReport Ask(Operation operation, sf_model_options native) =>
            DeviceReport.Parse(operation.Check(Native.sf_devices(path, native, out byte* json), json));
    }
}
