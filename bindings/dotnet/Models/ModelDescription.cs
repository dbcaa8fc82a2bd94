using System.Text.Json;
using Surefoot.Interop;

namespace Surefoot;

/// <summary>What a model's headers say of it.</summary>
public sealed class ModelDescription
{
    /// <summary>Its name, or that of its file or folder.</summary>
    public string Name { get; init; } = "";

    /// <summary>Such as <c>GGUF v3</c>, <c>ggml</c>, <c>safetensors</c> or <c>ONNX Runtime GenAI</c>.</summary>
    public string Container { get; init; } = "";

    /// <summary>As the files spell it, or null if they name none.</summary>
    public string? Architecture { get; init; }

    /// <summary>Whether Surefoot reads its architecture, settings, weight formats and vocabulary.</summary>
    public bool IsSupported { get; init; }

    /// <summary>Why it is not supported, or null.</summary>
    public string? Reason { get; init; }

    /// <summary>Whether it is a supported model for <see cref="SpeechModel.LoadAsync"/>.</summary>
    public bool IsSpeechModel { get; init; }

    /// <summary>How many weights its files hold.</summary>
    public long Parameters { get; init; }

    /// <summary>Their size in the files.</summary>
    public long WeightBytes { get; init; }

    /// <summary>All that <c>surefoot inspect --json</c> prints, with the metadata and each tensor.</summary>
    public JsonElement Details { get; init; }

    /// <summary>Describes a model from its files' headers, even one that cannot run. It loads no weights.</summary>
    /// <param name="path">The model's file or folder.</param>
    /// <param name="cancellationToken">Stops the call, unless it has begun to read.</param>
    /// <exception cref="SurefootException">The files are missing or damaged, or are no model.</exception>
    public static unsafe Task<ModelDescription> ReadAsync(string path, CancellationToken cancellationToken = default)
    {
        path = Require.FullPath(path);
        return Background.RunAsync(() =>
        {
            using var operation = new Operation(cancellationToken);
            return Parse(operation.Check(Native.sf_inspect(path, out byte* json), json));
        });
    }

    private static ModelDescription Parse(string json)
    {
        var details = JsonElement.Parse(json, new JsonDocumentOptions { MaxDepth = 128 });
        return new ModelDescription
        {
            Name = details.Text("name"),
            Container = details.Text("container"),
            Architecture = details.GetProperty("architecture").GetString(),
            IsSupported = details.GetProperty("supported").GetBoolean(),
            Reason = details.GetProperty("reason").GetString(),
            IsSpeechModel = details.Optional("encoder") is not null,
            Parameters = details.Count("parameters"),
            WeightBytes = details.Count("weight_bytes"),
            Details = details,
        };
    }
}
