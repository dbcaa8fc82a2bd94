// The structs of surefoot.h and speech.h, under their own names, so that a test can compare each field with C's.
// An options struct's constructor is its SF_..._INIT.
#pragma warning disable CS0649 // The library writes the fields of results.

namespace Surefoot.Interop;

internal unsafe struct sf_event
{
    public nuint size;
    public byte* kind;
    public byte* code;
    public byte* device;
    public byte* reason;
}

internal unsafe struct sf_model_options()
{
    public nuint size = (nuint)sizeof(sf_model_options);
    public byte* device;
    public int strict;
    public int gpu_layers = Native.Default;
    public int in_process = Native.Default;
    public int threads;
    public byte* numa;
    public byte* cache_dir;
    public byte* quantize;
    public byte* kv_cache;
    public nuint context_length;
    public ulong memory;
    public ulong gpu_memory;
    public int profile;
    public nint cancel;
    public delegate* unmanaged<void*, ulong, ulong, void> on_progress;
    public delegate* unmanaged<void*, sf_event*, void> on_event;
    public void* user_data;
}

internal unsafe struct sf_model_info
{
    public nuint size;
    public byte* name;
    public byte* device;
    public byte* reason;
    public ulong weight_bytes;
    public uint context_length;
    public uint logit_count;
    public uint threads;
    public uint layers;
    public uint gpu_layers;
    public int transcribes;
}

internal unsafe struct sf_session_options()
{
    public nuint size = (nuint)sizeof(sf_session_options);
    public byte* system_prompt;
    public byte* chat_template;
    public nuint context_length;
    public delegate* unmanaged<void*, sf_event*, void> on_event;
    public void* user_data;
    public int draft = Native.Default;
    public nint draft_model;
    public int keep_all_turns;
    public int isolated;
}

internal unsafe struct sf_tool()
{
    public nuint size = (nuint)sizeof(sf_tool);
    public byte* name;
    public byte* description;
    public byte* parameters;
}

internal unsafe struct sf_tool_call()
{
    public nuint size = (nuint)sizeof(sf_tool_call);
    public byte* id;
    public byte* name;
    public byte* arguments;
}

internal struct sf_logit_bias
{
    public int token;
    public float bias;
}

internal unsafe struct sf_reply_options()
{
    public nuint size = (nuint)sizeof(sf_reply_options);
    public int max_tokens = Native.Default;
    public int top_k = Native.Default;
    public float temperature = Native.Default;
    public float top_p = Native.Default;
    public float min_p = Native.Default;
    public float repetition_penalty = Native.Default;
    public int repetition_window = Native.Default;
    public int ignore_stop_tokens;
    public int think = Native.Default;
    public long seed = Native.Default;
    public byte** stop;
    public nuint stop_count;
    public nint cancel;
    public delegate* unmanaged<void*, ulong, ulong, void> on_progress;
    public void* user_data;
    public float presence_penalty;
    public float frequency_penalty;
    public sf_logit_bias* logit_biases;
    public nuint logit_bias_count;
    public int log_probabilities;
    public int alternatives;
    public byte* json_schema;
    public sf_tool** tools;
    public nuint tool_count;
    public byte* required_tool;
    public ToolChoice tool_choice;
    public int max_tool_calls;
}

internal unsafe struct sf_message()
{
    public nuint size = (nuint)sizeof(sf_message);
    public byte* role;
    public byte* text;
    public sf_tool_call** tool_calls;
    public nuint tool_call_count;
    public byte* tool_call_id;
    public byte* thinking;
}

internal unsafe struct sf_score
{
    public nuint size;
    public int token;
    public float log_probability;
    public byte* bytes;
    public nuint length;
    public sf_score** alternatives;
    public nuint alternative_count;
}

internal unsafe struct sf_chunk
{
    public nuint size;
    public byte* text;
    public nuint length;
    public byte* thinking;
    public nuint thinking_length;
    public sf_tool_call** tool_calls;
    public nuint tool_call_count;
    public sf_score** scores;
    public nuint score_count;
}

internal unsafe struct sf_reply
{
    public nuint size;
    public byte* text;
    public nuint length;
    public byte* thinking;
    public nuint thinking_length;
    public byte* finish_reason;
    public byte* device;
    public int* prompt_tokens;
    public nuint prompt_token_count;
    public nuint reused_token_count;
    public int* tokens;
    public nuint token_count;
    public long seed;
    public double prompt_seconds;
    public double generation_seconds;
    public nuint drafted_token_count;
    public nuint accepted_token_count;
    public sf_tool_call** tool_calls;
    public nuint tool_call_count;
    public sf_score** scores;
    public nuint score_count;
}

internal unsafe struct sf_audio()
{
    public nuint size = (nuint)sizeof(sf_audio);
    public void* samples;
    public nuint frames;
    public uint sample_rate = 16000;
    public uint channels = 1;
    public SampleFormat format;
    public int reserved;
}

internal unsafe struct sf_word
{
    public nuint size;
    public double start;
    public double end;
    public byte* text;
    public double probability;
}

internal unsafe struct sf_segment
{
    public nuint size;
    public double start;
    public double end;
    public byte* text;
    public sf_word** words;
    public nuint word_count;
    public double mean_log_probability;
    public double no_speech_probability;
    public double temperature;
}

internal unsafe struct sf_transcriber_options()
{
    public nuint size = (nuint)sizeof(sf_transcriber_options);
    public byte* language;
    public byte* prompt;
    public int translate;
    public TimestampDetail timestamps;
    public int beam_size = 1;
    public int best_of = 5;
    public float temperature;
    public float temperature_step = 0.2f;
    public float compression_threshold = 2.4f;
    public float log_probability_threshold = -1;
    public float no_speech_threshold = 0.6f;
    public int hear_silence;
    public int independent_windows;
    public int keep_annotations;
    public int max_segment_length;
    public long seed;
    public nint cancel;
    public delegate* unmanaged<void*, sf_segment*, void> on_segment;
    public delegate* unmanaged<void*, ulong, ulong, void> on_progress;
    public delegate* unmanaged<void*, sf_event*, void> on_event;
    public void* user_data;
}

internal unsafe struct sf_transcriber_info
{
    public nuint size;
    public byte* language;
    public double language_probability;
    public byte* device;
    public double audio_seconds;
    public ulong windows;
    public double encoder_seconds;
    public double decoder_seconds;
}
